"""The report: one page that needs no other file, no script and no network."""

import shlex
from importlib.metadata import version

import numpy as np

from svm_cli.modelling.job import Budget
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.scores import ERRORS, TITLES, class_scores
from svm_cli.modelling.training import TrainingRun
from svm_cli.reporting.columns import column_cells, without_cells
from svm_cli.reporting.diagnostics import comparison
from svm_cli.reporting.effects import strongest_effects
from svm_cli.reporting.facts import KIND_TITLES, model_facts, score_text, scored_models, written

_MOST_COLUMNS, _MOST_ROWS = 200, 10


def render_report(
    model: CommandModel, training: TrainingRun, words: list[str], budget: Budget
) -> str:
    """Return the page. Every value is escaped, so names and labels stay text."""
    # These are slow to import, and only a report needs them.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from svm_cli.reporting.plots import prediction_plots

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
    columns = list(column_cells(dataset))
    effects, why_no_effects = [], "No column's effect was found in the time that there was."
    try:
        effects = strongest_effects(model, dataset, columns, budget) if budget.seconds else []
    except ValueError as error:
        why_no_effects = str(error)
    return environment.get_template("report.html").render(
        history=history,
        schema=model.schema,
        threshold=model.predictor.threshold,
        n_fitted=len(training.final.rows),
        titles=TITLES,
        verdict=_verdict(training),
        models=scored_models(history),
        score_text=score_text,
        warnings=without_cells(history.warnings, dataset),
        effects=effects,
        why_no_effects=why_no_effects,
        prediction_plots=prediction_plots(training),
        classes=class_scores(model.schema.classes, history.confusion),
        odd_rows=_odd_rows(training),
        columns=columns[:_MOST_COLUMNS],
        facts=[f for f in model_facts(model) if f[0] not in (*KIND_TITLES.values(), "Left out")],
        contenders=training.tuning.contenders,
        sign=-1 if history.metric in ERRORS else 1,
        solved=training.final.solved,
        command=shlex.join(["svm", *words]).encode(errors="replace").decode(),
        version=version("svm-cli"),
    )


def _verdict(training: TrainingRun) -> str:
    """Compare the model with its baselines, by what the search aimed for."""
    name, own = training.options.metric, training.score
    if aim := training.options.nu:
        share = own.scores["outlier_share"]
        return f"It takes {share:.1%} of new rows like these for outliers. The aim was {aim:.1%}."
    if name not in own.scores:
        return ""
    sentences = [f"{TITLES[name]} is {score_text(own, name)[0]}."]
    for each in training.baselines:
        score, title = score_text(each, name)[0], each.title
        compared = f"It is {comparison(own, each, name)} a {title.lower()} ({score})."
        sentences.append(f"{title} it is {score}." if title.startswith("Without") else compared)
    return " ".join(sentences)


def _odd_rows(training: TrainingRun) -> list[tuple[str, ...]]:
    """List the least usual test rows, the largest errors, or the surest of the wrong answers."""
    answers, classes = training.answers, training.dataset.schema.classes
    rows = training.dataset.rows[training.tested]
    truth, predicted = answers.truth, answers.predicted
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
