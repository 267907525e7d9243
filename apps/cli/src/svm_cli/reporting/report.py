"""The report: one page that needs no other file, no script and no network."""

from datetime import UTC, datetime, timedelta

import numpy as np

from svm_cli.modelling.budget import Budget
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.scores import ERRORS, TITLES, class_scores, score_lines
from svm_cli.modelling.training import TrainingRun
from svm_cli.reading.dataset import Dataset
from svm_cli.reporting.audit import audit_machines
from svm_cli.reporting.facts import KIND_TITLES, model_facts
from svm_cli.reporting.importance import column_importances
from svm_cli.reporting.weights import strongest_weights

_MOST_COLUMNS, _MOST_MISTAKES, _MOST_CATEGORIES = 200, 10, 5
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def render_report(
    model: CommandModel, training: TrainingRun, words: list[str], budget: Budget
) -> str:
    """Return the page. Every value is escaped, so names and labels stay text."""
    # These are slow to import, and only a report needs them.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from svm_cli.reporting.plots import prediction_plots, search_plots

    environment = Environment(
        loader=PackageLoader("svm_cli.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    history = model.history
    assert history is not None
    columns = _column_lines(training.dataset)
    return environment.get_template("report.html").render(
        history=history,
        schema=model.schema,
        n_rounds=len(training.rounds),
        n_fitted=len(training.fitted),
        options=training.options,
        threshold=model.predictor.threshold,
        kind_titles=list(KIND_TITLES.values()),
        metric=TITLES[history.metric],
        scores=[
            (title, *text.split(" ", 1))
            for title, text in score_lines(
                history.scores, history.n_tested, history.n_tested_groups
            )
        ],
        facts=model_facts(model),
        columns=columns[:_MOST_COLUMNS],
        n_more_columns=max(0, len(columns) - _MOST_COLUMNS),
        classes=_class_lines(training),
        mistakes=_mistakes(training),
        prediction_plots=prediction_plots(training),
        kernels=_kernel_lines(training),
        search_plots=search_plots(training),
        audit=audit_machines(training) if budget.seconds else None,
        outliers=_outliers(training),
        weights=strongest_weights(model),
        importances=column_importances(training, budget),
        estimator=model.predictor.estimator,
    )


def _column_lines(dataset: Dataset) -> list[tuple[str, str, str, str]]:
    """Return each column's name, use, missing cells and values."""
    measurements = iter(dataset.features.dense.T)
    flags = dataset.features.sparse
    counts = iter(np.bincount(flags.indices, minlength=flags.shape[1]).tolist())
    texts = iter(dataset.features.word_counts)
    lines = []
    for column in dataset.schema.columns:
        if column.kind == "category":
            sizes = {category: next(counts) for category in column.categories}
            n_missing = sizes.pop("", 0)
            common = sorted(sizes, key=lambda category: -sizes[category])[:_MOST_CATEGORIES]
            summary = ", ".join(f"{category} ({sizes[category]:,})" for category in common)
            if len(sizes) > len(common):
                summary += f" and {len(sizes) - len(common):,} more"
        elif column.kind == "text":
            lengths = next(texts).sum(axis=1)
            n_missing = int(np.count_nonzero(lengths == 0))
            summary = (
                f"{len(column.words):,} different words, median {np.median(lengths):g} in a row"
            )
        else:
            values = next(measurements)
            n_missing = int(np.isnan(values).sum())
            summary = _range(values[~np.isnan(values)], column.kind == "date")
        lines.append((column.name, column.kind, f"{n_missing:,}", summary))
    return [(c.name, "left out", "", c.reason) for c in dataset.schema.left_out] + lines


def _range(values: np.ndarray, are_days: bool) -> str:
    if not len(values):
        return ""
    low, median, high = (
        f"{_EPOCH + timedelta(days=value):%Y-%m-%d}" if are_days else _number(value)
        for value in np.quantile(values, [0, 0.5, 1])
    )
    return f"{low} to {high}, median {median}"


def _number(value: float) -> str:
    """Group the digits only from five on, so that a year stays a year.

    >>> [_number(value) for value in (2007, 0.25, 12345.6, 2500000)]
    ['2007', '0.25', '12,345.6', '2,500,000']
    """
    if 1e6 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.6g}" if abs(value) >= 1e4 else f"{value:.6g}"


def _outliers(training: TrainingRun) -> list[tuple[int, str]]:
    """List the least usual test rows of a one-class model."""
    if not training.options.is_one_class or (scores := training.answers.scores) is None:
        return []
    rows, lowest = training.dataset.rows[training.tested], np.argsort(scores)[:_MOST_MISTAKES]
    return [(int(rows[at]), f"{scores[at]:.4g}") for at in lowest if scores[at] < 0]


def _class_lines(training: TrainingRun) -> list[tuple[str, ...]]:
    classes, answers = training.dataset.schema.classes, training.answers
    if not training.options.is_classification:
        return []
    each = class_scores(answers.truth, answers.predicted, len(classes))
    totals = np.bincount(training.dataset.y)
    support = getattr(training.predictor.estimator, "n_support_", None)
    return [
        (
            name,
            f"{totals[code]:,}",
            "–" if support is None else f"{support[code]:,}",
            f"{each.rows[code]:,}",
            *(
                f"{x[code]:.3f}" if each.rows[code] else "–"
                for x in (each.precision, each.recall, each.f1)
            ),
        )
        for code, name in enumerate(classes)
    ]


def _kernel_lines(training: TrainingRun) -> list[tuple[str, ...]]:
    """Give the best setting of each kind of kernel."""
    sign = -1 if training.options.metric in ERRORS else 1
    return [
        (title, f"{C:.4g}", f"{gamma:.4g}" if gamma else "–", f"{sign * score:.4g}", "chosen" * won)
        for title, C, gamma, score, won in training.tuning.contenders
    ]


def _mistakes(training: TrainingRun) -> list[tuple[int, str, str, str]]:
    """List the wrong answers that left the least probability to the file's label."""
    answers, classes = training.answers, training.dataset.schema.classes
    if answers.probabilities is None:
        return []
    wrong = np.flatnonzero(answers.truth != answers.predicted)
    chances = answers.probabilities[wrong, answers.truth[wrong]]
    worst, rows = np.argsort(chances)[:_MOST_MISTAKES], training.dataset.rows[training.tested]
    return [
        (int(rows[at]), classes[answers.truth[at]], classes[answers.predicted[at]], f"{chance:.3f}")
        for at, chance in zip(wrong[worst], chances[worst], strict=True)
    ]
