"""How the user wants a model to be trained. It imports nothing heavy, so `--help` can show it."""

from dataclasses import dataclass

CLASSIFICATION_METRICS = ("accuracy", "balanced_accuracy", "f1", "auc")
REGRESSION_METRICS = ("r2", "rmse", "mae")
KERNELS = ("linear", "rbf", "poly", "sigmoid")
MAX_COMPONENTS, MAX_DEGREE = 5000, 10


@dataclass(frozen=True)
class Recipe:
    """None for the kernel, C or γ leaves it to the search."""

    metric: str = "accuracy"
    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    degree: int = 3
    balanced: bool = False
    standardize: bool = True
    approximate: bool = False
    components: int | None = None
    search_rows: int = 5000
    seed: int = 0
    threads: int | None = None

    @property
    def is_regression(self) -> bool:
        """Whether the labels are measurements."""
        return self.metric in REGRESSION_METRICS
