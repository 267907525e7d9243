"""Choose the machine by the library's search, with all preprocessing learnt inside every fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_runtime import map_in_threads, thread_count
from svm_selection import Family, search_families
from svm_selection.search import SearchResult
from svm_solvers import StopReason

from svm_cli.messages import log, progress
from svm_cli.modelling.choosing.column_weights import scalings_for
from svm_cli.modelling.choosing.families import family_of, kinds_of_machine
from svm_cli.modelling.estimators import CACHE_MEGABYTES, Hyperparameters
from svm_cli.modelling.job import Budget, Job, mention_skipped
from svm_cli.modelling.scaling import Scaling, fit_scaling
from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features


class Contender(NamedTuple):
    """The best setting of one kind of machine. Its score compares with the winner's."""

    title: str
    C: float
    gamma: float | None
    score: float
    is_chosen: bool


@dataclass(frozen=True)
class Tuning:
    """The best setting; and if there was a search, on `n_rows`, its rivals.

    `values` are its held-out decision values, if they can stand for those of a fit on all rows.
    """

    setting: Hyperparameters
    contenders: tuple[Contender, ...] = ()
    n_rows: int = 0
    is_sampled: bool = False
    values: Floats | None = None


def tune(job: Job, budget: Budget) -> Tuning:
    """Race the kinds of machine that suit the rows, or only what the options name."""
    is_sampled, job = len(job.y) > job.options.search_rows, job.sample(job.options.search_rows)
    features, splitter, options = job.features, job.splitter, job.options
    kinds, X = kinds_of_machine(job), fit_scaling(features, options).apply(features)
    families = [family_of(variants, X, job) for variants in kinds]
    usual = 0 if options.has_text else -1
    middle = Tuning(_middle(kinds[usual], families[usual]))
    n_settings = sum(len(each.tasks) * len(each.Cs) * len(each.kernels) for each in families)
    if n_settings == 1:
        return middle
    if not (splits := splitter.folds()):
        log.warning("No split leaves two classes to search on, so middling settings are used.")
        return middle
    if not budget.seconds:
        mention_skipped("there was no search")
        return middle

    if not options.is_precomputed:
        alone, firsts = replace(job, options=replace(options, threads=1)), [own[0] for own in kinds]
        trains, n_threads = [split.train for split in splits], thread_count(options.threads)
        by_fold = map_in_threads(lambda rows: scalings_for(alone[rows], firsts), trains, n_threads)
        for k, scalings in enumerate(zip(*by_fold, strict=True)):
            known = {train.tobytes(): own for train, own in zip(trains, scalings, strict=True)}
            family = family_of(kinds[k], scalings[0].apply(features), job)
            families[k] = replace(family, preprocess=partial(_fold_matrix, known))
    with progress("Searching", n_settings * len(splits), "fits") as advance:
        result = search_families(
            X if options.is_precomputed else features,
            families,
            splits,
            race=splitter,
            keeps_values=options.is_classification and job.y.max() == 1,
            cache_bytes=CACHE_MEGABYTES * 2**20,
            n_jobs=options.threads,
            on_progress=advance,
            max_time=budget.max_time,
        )
    if (reason := result.stop_reason) == StopReason.MAX_TIME:
        mention_skipped("the search left some settings untried")
    elif reason != StopReason.CONVERGED:
        log.warning(
            f"Some fits of the search did not converge ({reason}), so their scores are rough."
        )
    if np.isnan(result.best_score):
        return middle
    kind, task, C, kernel = result.best
    setting = replace(kinds[kind][task], C=C, kernel=kernel)
    # Folds forwards in time have learnt from too few rows.
    values = None if is_sampled or splitter.times is not None else result.held_out_values
    contenders = tuple(_contenders(result, kinds, options))
    return Tuning(setting, contenders, len(job.y), is_sampled, values)


def _middle(variants: Sequence[Hyperparameters], family: Family) -> Hyperparameters:
    C, kernel = family.Cs[len(family.Cs) // 2], family.kernels[len(family.kernels) // 2]
    return replace(variants[len(variants) // 2], C=C, kernel=kernel, weighs_columns=False)


def _fold_matrix(scalings: dict[bytes, Scaling], features: Features, train: Indices) -> Matrix:
    return scalings[train.tobytes()].apply(features)


def _contenders(
    result: SearchResult, kinds: Sequence[Sequence[Hyperparameters]], options: TrainingOptions
) -> Iterator[Contender]:
    def standing(setting: Any) -> tuple[bool, int, float]:
        return setting != result.best, np.isnan(result.scores[setting]).sum(), result.lag(setting)

    for family in sorted({setting.family for setting in result.scores}):
        best = min((each for each in result.scores if each.family == family), key=standing)
        variant = kinds[family][best.task]
        traits = {
            options.kernel or best.kernel.name: True,
            "weighted columns": variant.weighs_columns,
            "balanced classes": variant.is_balanced,
            "logarithm of the label": variant.targets.is_log,
        }
        title = ", ".join(trait for trait, applies in traits.items() if applies)
        gamma = best.gamma if "gamma" in best.kernel.definition.parameters else None
        score = result.best_score - result.lag(best)
        yield Contender(title, best.C, gamma, score, best == result.best)
