"""One configuration over its folds, and its models on new recordings."""
