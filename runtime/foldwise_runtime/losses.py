"""The smooth loss that stands in for the metric when blends are weighed and trials are pruned."""

import numpy as np

from foldwise_runtime.groups import group_means
from foldwise_runtime.metrics import likelihoods
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Task

SMALLEST_LIKELIHOOD = 1e-7


def terms(task: Task, predictions: Array, labels: Labels) -> Array:
    """Targets by rows: residuals or likelihoods. Both are linear, so a blend's terms are the blend of its members'."""
    found = []
    for target, block, truth in zip(task.targets, task.split(predictions), labels.values.T, strict=True):
        values = block if target.kind == "multiclass" else block[:, 0]
        # A missing label costs nothing.
        gaps, truth = np.isnan(truth), np.nan_to_num(truth)
        found.append(
            np.where(gaps, 1, likelihoods(truth, values))
            if task.loss == "logloss"
            else np.where(gaps, 0, values - truth)
        )
    if task.loss == "within" and labels.queries is not None:
        queries, codes = np.unique(labels.queries, return_inverse=True)
        found = [errors - group_means(codes, errors, len(queries))[codes] for errors in found]
    return np.array(found)


def best_constant(task: Task, labels: Labels) -> Array:
    """The one prediction of each output that has the least loss."""
    found = []
    for responses in task.responses(labels.values).T:
        known = ~np.isnan(responses)
        values, weights = responses[known], None if labels.weights is None else labels.weights[known]
        if len(values) == 0:
            found.append(0.0)
        elif task.loss == "l1":
            found.append(float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf")))
        else:
            found.append(float(np.average(values, weights=weights)))
    return np.array(found)


def penalties(task: Task, linear_terms: Array) -> Array:
    if task.loss == "logloss":
        return np.asarray(-np.log(np.maximum(linear_terms, SMALLEST_LIKELIHOOD)))
    return np.asarray(np.abs(linear_terms) if task.loss == "l1" else linear_terms**2)


def row_losses(task: Task, predictions: Array, labels: Labels) -> Array:
    found = penalties(task, terms(task, predictions, labels)).mean(axis=0)
    return np.asarray(found if labels.weights is None else found * labels.weights)


def total(task: Task, linear_terms: Array, weights: Array | None) -> Array:
    """Reduces the last two axes, so that many blends are scored in one call."""
    per_target = np.average(penalties(task, linear_terms), axis=-1, weights=weights)
    return np.asarray((np.sqrt(per_target) if task.loss in ("l2", "within") else per_target).mean(axis=-1))


def smooth_loss(task: Task, predictions: Array, labels: Labels) -> float:
    return float(total(task, terms(task, predictions, labels), labels.weights))
