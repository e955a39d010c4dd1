# A tracker of MultiWOZ's 30 slots and a corrector of real calls, trained just long enough to decode as real ones do.
dataset_name: multiwoz
speech_file: dstc2
output_dir: runs/benchmark-d3st

describe_slots: false
predict_changes: true
history_turns: 0
tracker_examples: 1600
learning_rate: 2.5e-3
time_format: 24h

corrector_name_or_path: google/flan-t5-small
corrector_examples: 800

max_eval_dialogs: 10
max_test_dialogs: 10
eval_strategy: "no"
