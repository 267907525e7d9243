"""What the user is told about a model: facts, warnings and the HTML report."""
