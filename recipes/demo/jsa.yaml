# Synthetic mobile-carrier calls: a few labelled, the rest with neither labels nor a KB.
dataset_name: demo
output_dir: runs/demo

max_retriever_tokens: 80
retriever_epochs: 6
retriever_learning_rate: 1.5e-4
num_train_epochs: 1
per_device_train_batch_size: 2
unlabelled_ratio: 1
jsa_epochs: 1
max_eval_dialogs: 30
eval_steps: 0.5
