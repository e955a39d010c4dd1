# The paper's layout and optimiser with T5-base, for a GPU. The paper gives no number of epochs.
dataset_name: dstc11
output_dir: runs/dstc11-d3st-base

tracker_name_or_path: google-t5/t5-base
per_device_train_batch_size: 6
num_train_epochs: 5
learning_rate: 1e-4
relative_learning_rate: false
weight_decay: 0.01
dropout: 0.1
freeze_embeddings: false
max_input_tokens: 1536  # The paper has 1024, but the 30 slots would leave little of that for the dialog.
replace_values: true
balance_services: true
time_format: 12h
name_similarity: null

# For speech, also set speech_file (see `krtod speak`), corrector_name_or_path: google-t5/t5-base and name_similarity.
corrector_learning_rate: 1e-4
corrector_batch_size: 8
