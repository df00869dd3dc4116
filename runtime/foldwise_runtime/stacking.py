"""The ensemble that is itself a fitted model. `members` is models by rows by outputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Target, Task


@dataclass(frozen=True)
class Stack:
    """A linear model over the members' out-of-fold predictions."""

    def fit(self, members: Array, labels: Labels, task: Task) -> list[Any]:
        stackers = []
        for index, (target, inputs) in enumerate(zip(task.targets, _inputs(members, task), strict=True)):
            known = labels.known(index)
            truth, weights = labels.values[known, index], labels.take(known).weights
            if target.is_class and len(np.unique(truth)) == 1:
                stackers.append(int(truth[0]))
                continue
            stacker = (
                LogisticRegression(C=0.1, max_iter=100)
                if target.is_class
                else Ridge(alpha=float(truth.var()), positive=True)
            )
            stackers.append(stacker.fit(inputs[known], truth, sample_weight=weights))
        return stackers

    def apply(self, stackers: list[Any], members: Array, task: Task) -> Array:
        parts = zip(task.targets, stackers, _inputs(members, task), strict=True)
        return np.hstack([_stacked(*part) for part in parts])


def _inputs(members: Array, task: Task) -> list[Array]:
    found = []
    for target, blocks in zip(task.targets, zip(*map(task.split, members), strict=True), strict=True):
        values = np.hstack(blocks).astype(np.float64)
        if target.is_class:
            values = np.clip(values, 1e-4, 1 - 1e-4)
            values = np.log(values / (1 - values) if target.kind == "binary" else values)
        found.append(values)
    return found


def _stacked(target: Target, stacker: Any, inputs: Array) -> Array:
    if not target.is_class:
        return np.asarray(stacker.predict(inputs)[:, None])
    probabilities = np.zeros((len(inputs), target.classes))
    if isinstance(stacker, int):
        probabilities[:, stacker] = 1
    else:
        probabilities[:, stacker.classes_.astype(int)] = stacker.predict_proba(inputs)
    return probabilities[:, -target.width :]
