# CamRest with all labels, on 2 CPU cores. For JSA, set labelled_share and with_inference_model.
dataset_name: camrest
output_dir: runs/camrest
with_inference_model: false

retriever_epochs: 2
num_train_epochs: 2
per_device_train_batch_size: 3
retrieved_share: 0.5

metric_for_best_model: entity_f1
max_eval_dialogs: 60
eval_strategy: "no"
