"""Jobs that score some of the rows, or other folds than the run's."""

from typing import Any

import numpy as np

from foldwise_runtime import decisions
from foldwise_runtime.harness import Harness
from foldwise_runtime.intervals.bands import scored_labels

FEWEST_ROWS = 30


def _defined(score: float) -> float | None:
    return None if np.isnan(score) else score


def elsewhere(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    data, key = harness.data, harness.graph.last.key
    labels = data.labels.take(np.concatenate([data.pair(fold)[1] for fold in job["folds"]]))
    predictions = np.vstack([harness.cache.get(key, fold, "valid") for fold in job["folds"]])
    rules = decisions.Decide().fit(predictions, labels, data.task)
    return {"score": _defined(decisions.score(data.task, rules, predictions, labels))}


def entities(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    data, predictions = harness.data, harness.members(harness.graph.last)[0]
    codes, is_known = data.table[job["entity"]].codes, np.zeros(data.train_rows, bool)
    for train, valid in map(data.pair, data.folds):
        is_known[valid] = np.isin(codes[valid], codes[train]) & (codes[valid] >= 0)
    labels = scored_labels(harness, predictions)
    rules = decisions.Decide().fit(predictions, labels, data.task)

    def among(mask: Any) -> dict[str, Any]:
        rows = np.flatnonzero(mask[data.validated])
        score = (
            decisions.score(data.task, rules, predictions[rows], labels.take(rows))
            if len(rows) >= FEWEST_ROWS
            else np.nan
        )
        return {"rows": len(rows), "score": _defined(score)}

    return {"known": among(is_known), "unseen": among(~is_known)}
