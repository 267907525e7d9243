"""Give a saved model new rows, from a file or from Python."""

from svm_cli.predicting.familiarity import rows_digest
from svm_cli.predicting.new_rows import read_rows

__all__ = ["read_rows", "rows_digest"]
