"""What the user asks for. Nothing heavy is imported here, so that `svm --help` is instant."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, get_args

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
ClassificationMetric = Literal["accuracy", "balanced_accuracy", "f1", "auc", "average_precision"]
RegressionMetric = Literal["r2", "rmse", "mae"]
DATE_ORDERS = get_args(DateOrder)
CLASSIFICATION_METRICS = get_args(ClassificationMetric)
REGRESSION_METRICS = get_args(RegressionMetric)
PRECOMPUTED = "precomputed"
MAX_COMPONENTS, MAX_DEGREE = 5000, 10
DEFAULT_NU = 0.05
RARE_SHARE = 0.1  # One of two classes is rare if it has less than this share of the rows.


@dataclass(frozen=True)
class Notation:
    """How cells are written. None leaves a question to the model, or in training to the column.

    Two-digit years lie in the hundred years from `century`. `zones` lead UTC by so many hours.
    """

    decimal: DecimalMark | None = None
    missing: tuple[str, ...] = ()
    dates: DateOrder | None = None
    century: int | None = None
    zones: tuple[tuple[str, float], ...] = ()

    def overruled_by(self, flags: "Notation") -> "Notation":
        """Return the notation of a file of which the user has said this much."""
        return Notation(
            flags.decimal or self.decimal,
            self.missing + flags.missing,
            flags.dates or self.dates,
            flags.century or self.century,
            self.zones + flags.zones,
        )


@dataclass(frozen=True)
class Dialect:
    """How to read a data file. None leaves a question to the file, the model or the default."""

    header_rows: int = 1
    notation: Notation = field(default_factory=Notation)
    zero_based: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def has_header(self) -> bool:
        """Whether the file names its columns."""
        return self.header_rows > 0


@dataclass(frozen=True)
class ColumnChoices:
    """What the user has decided about the label and the other columns, and about the kernel."""

    label: str | None = None
    regression: bool = False
    exact_labels: bool = False
    one_class: bool = False
    kernel: str | None = None
    ignore: Collection[str] = ()
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    text: Collection[str] = ()
    group: str | None = None
    time: str | None = None
    no_group: bool = False
    no_time: bool = False
    split_copies: bool = False


@dataclass(frozen=True)
class TrainingOptions:
    """How to train. None for the kernel, C or γ leaves it to the search.

    `nu` is set for novelty detection only. `positive` is the number of the class to look for, by a
    threshold on the decision value. Without one, a machine that `follows_probabilities` has its
    boundary moved to where they are equal.
    """

    metric: ClassificationMetric | RegressionMetric = "accuracy"
    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    degree: int = 3
    balanced: bool = False
    standardize: bool = True
    approximate: bool = False
    components: int = 0  # Training replaces 0 by a number that suits the rows.
    search_rows: int = 5000
    seed: int = 0
    threads: int | None = None
    nu: float | None = None
    positive: int | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    follows_probabilities: bool = False
    log_target: bool | None = False
    has_text: bool = False
    category_sizes: tuple[int, ...] = ()

    @property
    def names_kernel(self) -> bool:
        """Whether the user chose the kernel. γ alone means the RBF."""
        return bool(self.kernel or self.gamma)

    @property
    def is_regression(self) -> bool:
        return self.metric in REGRESSION_METRICS

    @property
    def is_one_class(self) -> bool:
        """Whether the rows have no labels, and the model is to tell what is unlike them."""
        return self.nu is not None

    @property
    def is_classification(self) -> bool:
        return not (self.is_regression or self.is_one_class)

    @property
    def is_precomputed(self) -> bool:
        return self.kernel == PRECOMPUTED
