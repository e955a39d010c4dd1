# The KB-grounded system of the paper's Table 1, on the dialogs and in about the time of jsa_few_labels.yaml.
dataset_name: incar
output_dir: runs/incar-whole-kb
labelled_share: 0.1
choose_facts: all
with_inference_model: false

per_device_train_batch_size: 1
num_train_epochs: 1.2
learning_rate: 2e-4
jsa_epochs: 0

metric_for_best_model: entity_f1
max_eval_dialogs: 10  # There is only the last checkpoint to choose.
eval_strategy: "no"
