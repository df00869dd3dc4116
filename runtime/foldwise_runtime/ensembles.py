"""Operators that combine models. `members` is always models by rows by outputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from foldwise_runtime import losses
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Target, Task

PERCENTILES = np.linspace(0, 1, 201)
GREEDY_STEPS = 30
MOST_GREEDY_ROWS = 100_000


@dataclass(frozen=True)
class Blend:
    """A weighted mean. With no weights it is a soft vote."""

    weights: list[float] | None = None

    def fit(self, members: Array, labels: Labels, task: Task) -> None:
        return None

    def apply(self, state: None, members: Array, task: Task) -> Array:
        return np.asarray(np.average(members, axis=0, weights=self.weights))


@dataclass(frozen=True)
class RankAverage:
    """The mean of the members' percentiles, for metrics of order. It is mapped back onto the members' mean scale."""

    def fit(self, members: Array, labels: Labels, task: Task) -> Array:
        return np.asarray(np.quantile(members, PERCENTILES, axis=1).transpose(2, 1, 0))

    def apply(self, quantiles: Array, members: Array, task: Task) -> Array:
        outputs = []
        for marks, values in zip(quantiles, members.transpose(2, 0, 1), strict=True):
            ranks = np.mean([np.interp(v, m, PERCENTILES) for v, m in zip(values, marks, strict=True)], axis=0)
            outputs.append(np.interp(ranks, PERCENTILES, marks.mean(axis=0)))
        return np.column_stack(outputs)


def greedy_weights(members: Array, labels: Labels, task: Task) -> Array:
    """Ensemble selection (Caruana et al., 2004): keep adding, with replacement, whichever member helps most."""
    rows = labels.sample(MOST_GREEDY_ROWS)
    labels = labels.take(rows)
    terms = np.array([losses.terms(task, member[rows], labels) for member in members], dtype=np.float32)
    counts, running = np.zeros(len(members)), np.zeros_like(terms[0])
    for size in range(1, GREEDY_STEPS + 1):
        chosen = np.argmin(losses.total(task, (running + terms) / np.float32(size), labels.weights))
        counts[chosen] += 1
        running += terms[chosen]
    return counts / GREEDY_STEPS


@dataclass(frozen=True)
class Stack:
    """A linear model over the members' out-of-fold predictions."""

    def fit(self, members: Array, labels: Labels, task: Task) -> list[Any]:
        stackers = []
        for target, inputs, truth in zip(task.targets, _inputs(members, task), labels.values.T, strict=True):
            if target.is_class and len(np.unique(truth)) == 1:
                stackers.append(int(truth[0]))
                continue
            stacker = (
                LogisticRegression(C=0.1, max_iter=100)
                if target.is_class
                else Ridge(alpha=float(truth.var()), positive=True)
            )
            stackers.append(stacker.fit(inputs, truth, sample_weight=labels.weights))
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
