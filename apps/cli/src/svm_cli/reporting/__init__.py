"""What the user is told about a model: facts, warnings and the HTML report."""

from svm_cli.reporting.diagnostics import diagnose
from svm_cli.reporting.facts import json_facts, model_facts, print_facts, score_facts, score_lines
from svm_cli.reporting.report import render_report

__all__ = [
    "diagnose",
    "json_facts",
    "model_facts",
    "print_facts",
    "render_report",
    "score_facts",
    "score_lines",
]
