"""A tuned, calibrated SVM on the Wisconsin tumour data, step by step."""
