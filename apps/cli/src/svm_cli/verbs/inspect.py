"""`svm inspect`."""

import json
from argparse import Namespace

from svm_cli.modelling.model_file import load_model_file
from svm_cli.reporting.facts import json_facts, model_facts, print_facts, score_facts


def run(args: Namespace) -> None:
    """Say what a model reads, what it is, and how it did."""
    model = load_model_file(args.model, with_ranges=False)
    if args.json:
        print(json.dumps(json_facts(model), allow_nan=False, default=lambda number: number.item()))
        return
    warnings = [("Warning", text) for text in model.history.warnings] if model.history else []
    print_facts(model_facts(model) + score_facts(model) + warnings)
