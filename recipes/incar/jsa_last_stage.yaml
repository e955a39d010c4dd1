# The paper's Table 2 on In-Car: vary method, unlabelled_ratio and seed. The unlabelled dialogs have no KB.
dataset_name: incar
output_dir: runs/incar-last-stage
model_name_or_path: runs/incar-few-labels/model
labelled_share: 0.1
unlabelled_ratio: 9

retriever_epochs: 0
num_train_epochs: 0
max_steps: 150
jsa_learning_rate: 1e-4
retrieved_share: 0.2

metric_for_best_model: entity_f1
max_eval_dialogs: 10  # There is only the last checkpoint to choose.
eval_strategy: "no"
