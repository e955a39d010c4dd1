# CamRest with all labels, on 2 CPU cores. For JSA, set labelled_share and with_inference_model.
dataset_name: camrest
output_dir: runs/camrest
generator_name_or_path: HuggingFaceTB/SmolLM2-135M
with_inference_model: false

retriever_epochs: 3
recall_weight: 1.4
num_train_epochs: 1.5
learning_rate: 4e-4
per_device_train_batch_size: 3
retrieved_share: 0.5

metric_for_best_model: entity_f1
eval_strategy: "no"
