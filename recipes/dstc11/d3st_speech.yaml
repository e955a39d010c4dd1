# Adds a corrector to d3st.yaml's tracker, and scores both on speech. `krtod speak` makes the two files.
dataset_name: dstc11
output_dir: runs/dstc11-speech
model_name_or_path: runs/dstc11/model
speech_file: runs/speech/pairs.jsonl
test_file: runs/speech/test.jsonl

num_train_epochs: 0
corrector_name_or_path: google/flan-t5-small
corrector_epochs: 3

eval_strategy: "no"
