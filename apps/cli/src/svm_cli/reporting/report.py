"""The report: one page that needs no other file, no script and no network."""

import shlex
from importlib.metadata import version

import numpy as np

from svm_cli.modelling.budget import Budget
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.scores import ERRORS, TITLES, class_scores
from svm_cli.modelling.training import TrainingRun
from svm_cli.reporting.audit import audit_machines
from svm_cli.reporting.columns import ColumnCells, column_cells
from svm_cli.reporting.diagnostics import comparison
from svm_cli.reporting.effects import strongest_effects
from svm_cli.reporting.facts import KIND_TITLES, model_facts, scored_models
from svm_cli.reporting.numbers import score_text, written
from svm_cli.reporting.privacy import printable_values, without_cells
from svm_cli.reporting.weights import strongest_weights

_MOST_COLUMNS, _MOST_ROWS = 200, 10
Lines = list[tuple[str, ...]]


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
    environment.filters |= {"written": written, "count": "{:,}".format}
    history, dataset = model.history, training.dataset
    assert history is not None
    is_printable = printable_values(dataset)
    columns = list(column_cells(dataset, is_printable))
    effects, why_no_effects = [], "There was no time to measure the columns' effects."
    try:
        effects = strongest_effects(model, dataset, columns, budget) if budget.seconds else []
    except ValueError as error:
        why_no_effects = str(error)
    return environment.get_template("report.html").render(
        history=history,
        schema=model.schema,
        threshold=model.predictor.threshold,
        n_fitted=len(training.fitted),
        titles=TITLES,
        verdict=_verdict(training),
        models=scored_models(history),
        score_text=score_text,
        warnings=without_cells(history.warnings, dataset),
        effects=effects,
        why_no_effects=why_no_effects,
        weights=strongest_weights(model, is_printable),
        prediction_plots=prediction_plots(training),
        classes=_class_lines(training),
        odd_rows=_odd_rows(training),
        columns=[_column_line(each) for each in columns[:_MOST_COLUMNS]],
        facts=[f for f in model_facts(model) if f[0] not in (*KIND_TITLES.values(), "Left out")],
        contenders=_contender_lines(training),
        search_plots=search_plots(training),
        audit=audit_machines(training) if budget.seconds else None,
        solved=training.solved,
        command=shlex.join(["svm", *words]).encode(errors="replace").decode(),
        version=version("svm-cli"),
    )


def _verdict(training: TrainingRun) -> str:
    """Compare the model with its baselines, by what the search aimed for."""
    name, own = training.options.metric, training.score
    if (aim := training.options.nu) is not None:
        share = own.scores["outlier_share"]
        return (
            f"It calls {share:.1%} of new rows like these outliers, for an aim of {100 * aim:g}%."
        )
    if name not in own.scores:
        return ""
    sentences = [f"{TITLES[name]} is {score_text(name, own.scores, {})[0]}."]
    for each in training.baselines:
        score = score_text(name, each.scores, {})[0]
        if each.title.startswith("Without"):
            sentences.append(f"{each.title} it is {score}.")
        else:
            sentences.append(
                f"It is {comparison(own, each, name)} a {each.title.lower()} ({score})."
            )
    return " ".join(sentences)


def _column_line(cells: ColumnCells) -> tuple[str, ...]:
    n_missing, values = cells.summary()
    return cells.column.title, cells.column.kind, f"{n_missing:,}", values


def _class_lines(training: TrainingRun) -> Lines:
    classes, answers = training.dataset.schema.classes, training.answers
    if not training.options.is_classification:
        return []
    each = class_scores(answers.truth, answers.predicted, len(classes))
    return [
        (name, f"{n_rows:,}", *(f"{share:.3f}" if n_rows else "–" for share in shares))
        for name, n_rows, *shares in zip(classes, *vars(each).values(), strict=True)
    ]


def _contender_lines(training: TrainingRun) -> Lines:
    """Give the best setting of each kind of machine."""
    name = training.options.metric
    return [
        (
            each.title,
            written(each.C),
            "–" if each.gamma is None else written(each.gamma),
            score_text(name, {name: -each.score if name in ERRORS else each.score}, {})[0],
            "chosen" if each.is_chosen else "",
        )
        for each in training.tuning.contenders
    ]


def _odd_rows(training: TrainingRun) -> Lines:
    """List the least usual test rows, the largest errors, or the surest of the wrong answers."""
    answers, classes = training.answers, training.dataset.schema.classes
    rows, truth, predicted = (
        training.dataset.rows[training.tested],
        answers.truth,
        answers.predicted,
    )
    if training.options.is_one_class:
        assert answers.scores is not None
        lowest = np.argsort(answers.scores)[: min(_MOST_ROWS, np.count_nonzero(predicted == 0))]
        return [(str(rows[at]), written(answers.scores[at], 3)) for at in lowest]
    if answers.probabilities is None:  # The label itself would be somebody's value.
        worst = np.argsort(-np.abs(truth - predicted))[:_MOST_ROWS]
        return [(str(rows[at]), written(truth[at] - predicted[at], 2)) for at in worst]
    wrong, chances = np.flatnonzero(truth != predicted), answers.probabilities
    worst = wrong[np.argsort(chances[wrong, truth[wrong]])[:_MOST_ROWS]]
    return [
        (str(rows[at]), classes[truth[at]], classes[predicted[at]], f"{chances[at, truth[at]]:.3f}")
        for at in worst
    ]
