"""The slow, obvious algorithms, in plain NumPy, to read and to check by hand.

They use the textbook's variables: labels y of −1 and +1, and multipliers α ≥ 0.
"""

from svm_solvers.textbook.geometry import Hyperplane
from svm_solvers.textbook.guesses import Guess, all_guesses, try_guess
from svm_solvers.textbook.projected_gradient import projected_gradient
from svm_solvers.textbook.smo import textbook_smo
from svm_solvers.textbook.subgradient import subgradient_descent
from svm_solvers.textbook.uniqueness import extreme_multipliers

__all__ = [
    "Guess",
    "Hyperplane",
    "all_guesses",
    "extreme_multipliers",
    "projected_gradient",
    "subgradient_descent",
    "textbook_smo",
    "try_guess",
]
