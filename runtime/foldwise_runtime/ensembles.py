"""Operators that combine models. `members` is always models by rows by outputs."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime import losses
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Task

PERCENTILES = np.linspace(0, 1, 201)
GREEDY_STEPS = 30
# Of more members than this, all are tried only at these steps, and between them the best so many.
SHORTLIST = 32
REVIEWS = (1, 2, 3, 5, 8, 13, 21)
MOST_GREEDY_ROWS = 100_000
# Rows times targets.
MOST_GREEDY_CELLS = 200_000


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
    rows = labels.sample(min(MOST_GREEDY_ROWS, MOST_GREEDY_CELLS // len(task.targets)))
    labels = labels.take(rows)
    terms = np.array([losses.terms(task, member[rows], labels) for member in members], dtype=np.float32)
    counts, running = np.zeros(len(members)), np.zeros_like(terms[0])
    shortlist = np.arange(len(members))

    def tried(candidates: Array, size: int) -> Array:
        parts = np.array_split(candidates, -(-len(candidates) // SHORTLIST))
        return np.concatenate(
            [losses.total(task, (running + terms[part]) / np.float32(size), labels.weights) for part in parts]
        )

    for size in range(1, GREEDY_STEPS + 1):
        if len(members) > SHORTLIST and size in REVIEWS:
            shortlist = tried(np.arange(len(members)), size).argsort()[:SHORTLIST]
        chosen = shortlist[tried(shortlist, size).argmin()]
        counts[chosen] += 1
        running += terms[chosen]
    return counts / GREEDY_STEPS
