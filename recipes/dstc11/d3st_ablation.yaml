# The spoken paper's Table 3, on a quarter of d3st.yaml's examples: vary random_order and replace_values.
dataset_name: dstc11
output_dir: runs/dstc11-ablation

describe_slots: false
predict_changes: true
history_turns: 0
tracker_examples: 4800
per_device_train_batch_size: 16
unchanged_share: 0.6
balance_services: true
replace_values: true
learning_rate: 3e-3

time_format: 12h
name_similarity: null

# There is only the last checkpoint to choose, and the table does its own scoring.
max_eval_dialogs: 10
max_test_dialogs: 10
eval_strategy: "no"
