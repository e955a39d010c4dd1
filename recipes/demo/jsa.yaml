# Synthetic mobile-carrier calls: some labelled, the rest with neither labels nor a KB.
# The stages see only part of the dialogs, so that they take under a quarter of an hour on 2 cores.
dataset_name: demo
output_dir: runs/demo
per_device_train_batch_size: 2

max_retriever_tokens: 80
retriever_epochs: 2.3
retriever_learning_rate: 1.5e-4
rescorer_epochs: 0  # No question here compares one plan with another.

num_train_epochs: 0.7
learning_rate: 3e-4
retrieved_share: 0.25

unlabelled_ratio: 1
jsa_epochs: 0.12
jsa_learning_rate: 5e-5

max_eval_dialogs: 30
eval_strategy: "no"
