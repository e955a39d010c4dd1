"""One script a metric, for `evaluate.load(path)`. It runs a copy of the script, so their imports are absolute."""
