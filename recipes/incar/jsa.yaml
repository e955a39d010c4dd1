# In-Car with all labels, on 2 CPU cores. For JSA, set labelled_share and with_inference_model.
dataset_name: incar
output_dir: runs/incar
generator_name_or_path: HuggingFaceTB/SmolLM2-135M
with_inference_model: false

max_retriever_tokens: 64
retriever_epochs: 2.5
retriever_learning_rate: 1.5e-4
retriever_negatives: 12
recall_weight: 1.4
num_train_epochs: 2
learning_rate: 4e-4
per_device_train_batch_size: 4
retrieved_share: 0.5

metric_for_best_model: entity_f1
max_eval_dialogs: 150
eval_strategy: "no"
