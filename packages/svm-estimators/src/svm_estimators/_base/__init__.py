"""What the estimators share: checks of input and parameters, machines, probabilities, reports."""
