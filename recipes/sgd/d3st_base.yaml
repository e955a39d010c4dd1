# The paper's layout and optimiser with T5-base, for a GPU. The paper gives no number of epochs.
dataset_name: sgd
output_dir: runs/sgd-d3st-base

tracker_name_or_path: google-t5/t5-base
per_device_train_batch_size: 6
num_train_epochs: 5
learning_rate: 1e-4
relative_learning_rate: false
weight_decay: 0.01
dropout: 0.1
freeze_embeddings: false
shuffle_indices: true
name_similarity: null
