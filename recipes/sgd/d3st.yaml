# Schema-Guided Dialogue. Its test services are mostly unseen, so the prompt describes each dialog's own services.
# Sized for two cores; d3st_base.yaml and d3st_large.yaml are for a GPU.
dataset_name: sgd
output_dir: runs/sgd-d3st

predict_changes: true
history_turns: 0
shuffle_indices: true
tracker_examples: 3200
unchanged_share: 0.6
learning_rate: 2.5e-3
name_similarity: null

max_eval_dialogs: 10
max_test_dialogs: 120  # Its prompts are long, so scoring is slow.
eval_strategy: "no"
