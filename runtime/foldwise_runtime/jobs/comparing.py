"""Jobs that measure one model against another, row by row. The graph's last node only gathers them."""

from typing import Any

import numpy as np

from foldwise_runtime import losses
from foldwise_runtime.ensembles import blend_weights
from foldwise_runtime.harness import Harness
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array

SHARES = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.75, 1])
RACED_SHARE, RACED_ROWS = 0.1, 20_000


def paired(before: Array, after: Array, labels: Labels) -> dict[str, float]:
    """The fall in loss and its standard error, both as shares of the loss before."""
    falls = np.bincount(labels.units(), before - after)
    total = before.sum() or 1
    return {"gain": float(falls.sum() / total), "sigma": float(falls.std() * np.sqrt(len(falls)) / total)}


def compare(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """A candidate against its parent, the blend with it against the blend without, and it against no model at all."""
    data, nodes = harness.data, harness.graph.nodes
    labels = data.labels.take(data.validated)
    candidate, parent, blend = (harness.out_of_fold(nodes[job[role]]) for role in ("candidate", "parent", "blend"))

    def loss(predictions: Array) -> Array:
        return losses.row_losses(data.task, predictions, labels)

    mixed = np.array([loss(blend + share * (candidate - blend)) for share in SHARES])
    with_candidate = np.empty(len(labels))
    for fitted_on, holdout in labels.random_splits(data.seed):
        with_candidate[holdout] = mixed[mixed[:, fitted_on].sum(axis=1).argmin(), holdout]
    constant = losses.best_constant(data.task, labels)
    before, after, is_aside = loss(parent), loss(candidate), data.is_aside[data.validated]

    def among(rows: Array, first: Array, second: Array) -> dict[str, float]:
        return paired(first[rows], second[rows], labels.take(rows)) if rows.any() else {"gain": 0, "sigma": 0}

    return {
        "shown": among(~is_aside, before, after),
        "aside": {"own": among(is_aside, before, after), "blend": among(is_aside, mixed[0], with_candidate)},
        "own": paired(before, after, labels),
        "blend": paired(mixed[0], with_candidate, labels),
        "skill": paired(loss(np.broadcast_to(constant, candidate.shape)), after, labels),
    }


def race(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """What a little of a model adds to the blend of some others, on the one fold that it has finished."""
    data, fold = harness.data, job["fold"]
    labels = data.labels.take(data.pair(fold)[1])
    rows = labels.sample(RACED_ROWS)
    labels = labels.take(rows)
    own, *others = (harness.cache.get(key, fold, "valid")[rows] for key in (harness.graph.last.key, *job["rivals"]))
    members = np.array(others)
    blend = np.tensordot(blend_weights(members, labels, data.task), members, axes=1)
    before, after = (
        losses.row_losses(data.task, each, labels) for each in (blend, blend + RACED_SHARE * (own - blend))
    )
    return paired(before, after, labels)


def retest(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """The same pair on several fresh splits: the gain on each, and the paired difference pooled over them."""
    data = harness.data
    totals, gains = np.zeros((2, data.train_rows)), []
    for split in job["splits"]:
        rows = np.concatenate([data.pair(fold)[1] for fold in split["folds"]])
        found = []
        for role in ("parent", "candidate"):
            predictions = np.mean(
                [np.vstack([harness.cache.get(key, fold, "valid") for fold in split["folds"]]) for key in split[role]],
                axis=0,
            )
            found.append(
                np.bincount(rows, losses.row_losses(data.task, predictions, data.labels.take(rows)), data.train_rows)
            )
        totals += found
        gains.append(float(1 - found[1].sum() / (found[0].sum() or 1)))
    rows = np.flatnonzero(totals.any(axis=0))
    return {"gains": gains, "pooled": paired(totals[0, rows], totals[1, rows], data.labels.take(rows))}
