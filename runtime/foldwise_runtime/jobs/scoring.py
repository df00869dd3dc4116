"""Jobs that measure out-of-fold predictions."""

from typing import Any

import numpy as np

from foldwise_runtime import decisions
from foldwise_runtime.cache import write_values
from foldwise_runtime.ensembles import blend_weights
from foldwise_runtime.harness import Harness
from foldwise_runtime.intervals.bands import fit_bands, scored_labels
from foldwise_runtime.losses import smooth_loss
from foldwise_runtime.tables import Array


def _decided(harness: Harness, rules: list[decisions.Rule], predictions: Array) -> Array:
    task = harness.data.task
    decided = decisions.Decide().apply(rules, predictions, task)
    if not task.needs_bands:
        return decided
    bands, spreads = fit_bands(harness, predictions)
    return bands.added_to(decided, task, rules, predictions, spreads)


def measure(harness: Harness, predictions: Array, job: dict[str, Any]) -> dict[str, Any]:
    data = harness.data
    labels = scored_labels(harness, predictions)
    rules = decisions.Decide().fit(predictions, labels, data.task)
    in_folds = [np.searchsorted(data.validated, data.pair(fold)[1]) for fold in data.folds]
    fold_scores = [decisions.score(data.task, rules, predictions[rows], labels.take(rows)) for rows in in_folds]
    score = decisions.score(data.task, rules, predictions, labels)
    if np.isnan(score):
        raise ValueError(f"{data.task.metric} is undefined on the validation rows, whose labels do not vary.")
    # For the user's own evaluator, which is given these rows as a submission.
    written = write_values(job["file"], _decided(harness, rules, predictions)) if "file" in job else {}
    return {
        **written,
        "score": score,
        "loss": smooth_loss(data.task, predictions, labels),
        "foldScores": [each for each in fold_scores if not np.isnan(each)],
    }


def score(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    return measure(harness, harness.out_of_fold(harness.graph.last), job)


def weigh(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Weights for a blend's members. Each row is scored under weights chosen without it."""
    data, blend = harness.data, harness.graph.last
    members = harness.members(blend)
    labels = data.labels.take(data.validated)
    predictions, weights = np.empty(members.shape[1:]), []
    for fitted_on, holdout in labels.random_splits(data.seed):
        weights.append(blend_weights(members[:, fitted_on], labels.take(fitted_on), data.task, job["twins"]))
        used = np.flatnonzero(weights[-1])
        predictions[holdout] = blend.operator(weights=weights[-1][used]).apply(
            None, members[np.ix_(used, holdout)], data.task
        )
    # The mean over the splits is steadier than one selection on all rows.
    return {**measure(harness, predictions, job), "weights": np.mean(weights, axis=0).tolist()}
