# MultiWOZ 2.2 as written. Sized for two cores; d3st_base.yaml and d3st_large.yaml are for a GPU.
dataset_name: multiwoz
output_dir: runs/multiwoz

describe_slots: false
predict_changes: true
history_turns: 0
tracker_examples: 12000
unchanged_share: 0.6
balance_services: true
learning_rate: 2.5e-3
time_format: 24h

max_eval_dialogs: 60
eval_strategy: "no"
