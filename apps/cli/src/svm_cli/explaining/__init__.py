"""Which of the file's columns moved a model's answers, by exact Shapley values."""
