"""scikit-learn's functions for cross-validation, with small fits solved in compiled batches."""
