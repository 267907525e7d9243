"""The `svm` command: from a data file to a tuned, saved model and a report."""
