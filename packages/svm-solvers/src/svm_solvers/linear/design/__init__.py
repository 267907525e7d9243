"""The data of a linear machine: how it is stored, read by compiled loops, and multiplied."""

from svm_solvers.linear.design.matrix import MAX_FACTORISED, Design, as_vector
from svm_solvers.linear.design.normal_equations import factorise, solution_of, solve_in_place
from svm_solvers.linear.design.products import (
    Products,
    combine,
    multiply,
    products_of,
    try_to_factorise,
)
from svm_solvers.linear.design.rows import (
    Columns,
    Row,
    Rows,
    add_row,
    fetch,
    fetch_column,
    prefetch_rows,
    prefetch_weights,
    row_dot,
)
from svm_solvers.linear.design.storage import without_empty_columns

__all__ = [
    "MAX_FACTORISED",
    "Columns",
    "Design",
    "Products",
    "Row",
    "Rows",
    "add_row",
    "as_vector",
    "combine",
    "factorise",
    "fetch",
    "fetch_column",
    "multiply",
    "prefetch_rows",
    "prefetch_weights",
    "products_of",
    "row_dot",
    "solution_of",
    "solve_in_place",
    "try_to_factorise",
    "without_empty_columns",
]
