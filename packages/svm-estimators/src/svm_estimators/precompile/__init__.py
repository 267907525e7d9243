"""`python -m svm_estimators.precompile`: make all machine code now, so that no fit waits for it."""
