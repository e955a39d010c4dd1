# Real phone calls, from the live recogniser's n-best lists. Sized for two cores; d3st_base.yaml is for a GPU.
dataset_name: dstc2
output_dir: runs/dstc2

describe_slots: false
predict_changes: true
history_turns: 0
alternative_words: 6
read_confidences: true
only_listed_names: true
tracker_examples: 19200
per_device_train_batch_size: 16
unchanged_share: 0.5
learning_rate: 3e-3

corrector_name_or_path: google/flan-t5-small
num_hypotheses: 2
corrector_examples: 2400

max_eval_dialogs: 100
eval_strategy: "no"
