"""`svm inspect`."""

from argparse import Namespace

from svm_cli.facts import model_facts, print_facts, score_facts
from svm_cli.model import load


def run(args: Namespace) -> None:
    """Say what a model reads, what it is, and how it did."""
    model = load(args.model)
    warnings = [("Warning", text) for text in model.history.warnings] if model.history else []
    print_facts(model_facts(model) + score_facts(model) + warnings)
