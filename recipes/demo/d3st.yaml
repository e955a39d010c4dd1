# Synthetic mobile-carrier calls with misheard words: about five minutes on two cores.
dataset_name: demo
output_dir: runs/demo-d3st

describe_slots: false
predict_changes: true
history_turns: 0
tracker_examples: 1600
unchanged_share: 0.7

corrector_name_or_path: google/flan-t5-small
corrector_examples: 1920

eval_strategy: "no"
