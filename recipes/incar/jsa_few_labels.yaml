# In-Car with a tenth of the labels: the supervised stages, from which jsa_last_stage.yaml goes on.
dataset_name: incar
output_dir: runs/incar-few-labels
labelled_share: 0.1

max_retriever_tokens: 64
retriever_epochs: 4
retriever_learning_rate: 1.5e-4
retriever_negatives: 12
rescorer_epochs: 0  # The table is of the paper's system.
per_device_train_batch_size: 2
num_train_epochs: 3
learning_rate: 2e-4
retrieved_share: 0.2
jsa_epochs: 0

metric_for_best_model: entity_f1
max_eval_dialogs: 150
eval_strategy: "no"
