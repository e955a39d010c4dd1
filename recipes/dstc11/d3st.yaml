# MultiWOZ with swapped names and times, scored on the challenge's written test dialogs. Sized for two cores.
dataset_name: dstc11
output_dir: runs/dstc11

describe_slots: false
predict_changes: true
history_turns: 0
tracker_examples: 17600
per_device_train_batch_size: 16
unchanged_share: 0.6
balance_services: true
replace_values: true
learning_rate: 3e-3

time_format: 12h
# Written names are not misheard, and in a list this dense a third of all unlisted places have a close match.
name_similarity: null

max_eval_dialogs: 80
eval_strategy: "no"
