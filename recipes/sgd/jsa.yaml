# Schema-Guided Dialogue with true fact and act labels on a tenth of the dialogs, and no KB for the rest.
# It takes hours on a CPU; max_train_dialogs and unlabelled_ratio make it smaller.
dataset_name: sgd
output_dir: runs/sgd

labelled_share: 0.1
unlabelled_ratio: 9
retriever_epochs: 2
num_train_epochs: 2
jsa_epochs: 1
max_eval_dialogs: 100
