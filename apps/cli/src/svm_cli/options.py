"""What the user asks for. Nothing heavy is imported here, so that `svm --help` is instant."""

from dataclasses import dataclass
from typing import Literal, get_args

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]
ClassificationMetric = Literal["accuracy", "balanced_accuracy", "f1", "auc"]
RegressionMetric = Literal["r2", "rmse", "mae"]
CLASSIFICATION_METRICS = get_args(ClassificationMetric)
REGRESSION_METRICS = get_args(RegressionMetric)
PRECOMPUTED = "precomputed"
MAX_COMPONENTS, MAX_DEGREE = 5000, 10


@dataclass(frozen=True)
class Dialect:
    """How to read a data file. None leaves a question to the file, the model or the default."""

    has_header: bool = True
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: tuple[str, ...] = ()
    zero_based: bool | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class TrainingOptions:
    """How to train. None for the kernel, C or γ leaves it to the search."""

    metric: ClassificationMetric | RegressionMetric = "accuracy"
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

    @property
    def is_precomputed(self) -> bool:
        """Whether the rows are those of a kernel matrix."""
        return self.kernel == PRECOMPUTED
