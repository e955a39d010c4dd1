# The paper's corpus and backbones. docs/corpora.md says how to apply for the data.
# For the paper's Table 2, set unlabelled_ratio to 1, 2, 4 or 9, and method to jsa or pseudo_label.
dataset_name: mobilecs
output_dir: runs/mobilecs

retriever_name_or_path: google-bert/bert-base-chinese
generator_name_or_path: uer/gpt2-chinese-cluecorpussmall
max_retriever_tokens: 255
freeze_embeddings: false
dropout: 0.1

retriever_epochs: 4
retriever_learning_rate: 3e-5
rescorer_epochs: 0
num_train_epochs: 10
learning_rate: 1e-4
per_device_train_batch_size: 2
gradient_accumulation_steps: 8

unlabelled_ratio: 9
method: jsa
num_proposals: 1
jsa_epochs: 3
jsa_learning_rate: 5e-5
