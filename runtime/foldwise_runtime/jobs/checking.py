"""The last checks: jobs that look for what no reading of the files foresaw."""

from typing import Any

import numpy as np

from foldwise_runtime import decisions, losses
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.harness import Harness
from foldwise_runtime.jobs.comparing import paired
from foldwise_runtime.solution import on_test
from foldwise_runtime.tables import Array, thinned
from foldwise_runtime.trust.shift import difference, find_shift

MOST_ROWS = 50_000
MOST_FOLDS = 3
# A refit has seen the rows that it is tried on here, so it should do no worse on them than a model that has not.
WORSE_ON_KNOWN_ROWS = 1.5
# How far a refit may stand from its fold models on test: in out-of-fold errors, or in their own disagreement.
ERRORS_AWAY = 1.5
DISAGREEMENTS_AWAY = 2.0


def _rms(values: Array) -> float:
    return float(np.sqrt(np.nanmean(values**2)))


def shift(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Those of some columns that are mostly missing, unseen or on another scale in test."""
    data, found = harness.data, []
    pairs = [data.pair(fold) for fold in data.folds[-MOST_FOLDS:]]
    for name in job["columns"]:
        column = data.table[name]
        in_test = difference(column, np.arange(data.train_rows), thinned(data.test, MOST_ROWS))
        in_folds = [difference(column, train, thinned(valid, MOST_ROWS)) for train, valid in pairs]
        if kind := find_shift(in_test, in_folds, data.labels.times is not None):
            found.append({"column": name, "kind": kind[0], "size": kind[1]})
    return {"shifts": found}


def agree(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Whether a model's refit on all rows is the same kind of model as its folds' are."""
    data, key, cache, task = harness.data, harness.graph.last.key, harness.cache, harness.data.task
    last, rows = data.folds[-1], data.refit_check_rows
    labels, unseen = data.labels.take(rows), cache.get(key, last, "valid")[: len(rows)]
    seen = cache.get(key, job["part"], "valid")
    # A forecaster's refit has no such predictions, nor has one from an earlier release.
    if len(seen) and losses.smooth_loss(task, seen, labels) > WORSE_ON_KNOWN_ROWS * losses.smooth_loss(
        task, unseen, labels
    ) + 1e-3 * _rms(seen - seen.mean(axis=0)):
        return {"agrees": False}
    if not len(data.test):
        return {"agrees": True}

    compared = len(data.compared_test)
    # Of a forecaster's folds, only the last predicts test.
    by_fold = np.array([each[:compared] for fold in data.folds if len(each := cache.get(key, fold, "test"))])
    # With a time split each fold is a period fresher than the one before, and the refit one more.
    nearest = by_fold[-1] if data.labels.times is not None else by_fold.mean(axis=0)
    error = _rms(task.responses(labels.values) - unseen)
    disagreement = max((_rms(step) for step in np.diff(by_fold, axis=0)), default=ERRORS_AWAY * error)
    distance = _rms(cache.get(key, job["part"], "test")[:compared] - nearest)
    return {
        "agrees": bool(distance <= max(ERRORS_AWAY * error, DISAGREEMENTS_AWAY * disagreement) + 1e-6 * _rms(nearest))
    }


def _constant(data: Dataset) -> Array:
    """Out-of-fold predictions of no model at all: the mean or the median label that a fold could have known."""
    predictions = np.zeros((data.train_rows, data.task.width))
    # With random folds, each one's own mean would lean away from its validation rows, and be too easy to beat.
    pairs = [data.pair(fold) for fold in data.folds] if data.labels.times is not None else [(data.validated,) * 2]
    for train, valid in pairs:
        predictions[valid] = losses.best_constant(data.task, data.labels.take(thinned(train, MOST_ROWS)))
    return predictions[data.validated]


def check(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """A solution against a constant, and its predictions on test against those out of fold."""
    data, task, last = harness.data, harness.data.task, harness.graph.last
    everything = data.labels.take(data.validated)
    rows = everything.sample(MOST_ROWS)
    labels, predictions, constant = everything.take(rows), harness.members(last)[0][rows], _constant(data)[rows]
    before = losses.row_losses(task, constant, labels)

    def skill(values: Array) -> dict[str, float]:
        return paired(before, losses.row_losses(task, values, labels), labels)

    score = decisions.score(task, decisions.Decide().fit(constant, labels, task), constant, labels)
    found = {
        "skill": skill(predictions),
        "baselineSkill": skill(harness.cache.get(job["baseline"], "shared", "oof")[rows])
        if job.get("baseline")
        else None,
        "constantScore": None if np.isnan(score) else score,
    }
    if not len(data.test):
        return {**found, "targets": []}

    def spread(block: Array, decided: Array) -> dict[str, Any]:
        commonest = np.unique(decided, axis=0, return_counts=True)[1].max()
        return {
            "means": block.mean(axis=0).tolist(),
            "deviation": _rms(block - block.mean(axis=0)),
            "varied": 1 - commonest / len(decided),
        }

    (blend,), tested = harness.graph.inputs(last), thinned(np.arange(len(data.test)), MOST_ROWS)
    rules = harness.final_state(last)
    sides = [
        (raw, last.operator().apply(rules, raw, task))
        for raw in (predictions, on_test(harness, blend, job["foldModels"])[tested])
    ]
    validation, test = (
        [
            spread(*each)
            for each in zip(task.split(raw), np.array_split(decided, len(task.targets), axis=1), strict=True)
        ]
        for raw, decided in sides
    )
    return {
        **found,
        "targets": [{"validation": ours, "test": theirs} for ours, theirs in zip(validation, test, strict=True)],
    }
