"""Operators that combine models. `members` is always models by rows by outputs."""

from collections.abc import Sequence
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
# Added before the logarithm and taken off after it, so that a forest's probability of 0 is no veto.
ODDS_FLOOR = 1e-3
# A model is close to the best one within about so many standard errors. The closest share up to so much of a blend.
CLOSE_SIGMAS, MOST_CLOSE, CLOSE_SHARE = 1.5, 12, 0.4
LEAST_CLOSENESS = 0.1


@dataclass(frozen=True)
class Blend:
    """A weighted mean. With no weights it is a soft vote."""

    weights: list[float] | None = None
    log_odds: bool = False

    def fit(self, members: Array, labels: Labels, task: Task) -> None:
        return None

    def apply(self, state: None, members: Array, task: Task) -> Array:
        if not (self.log_odds and task.loss == "logloss"):
            return np.asarray(np.average(members, axis=0, weights=self.weights))
        by_target = zip(*map(task.split, members), strict=True)
        return np.hstack([self._pooled(np.array(blocks, dtype=np.float64)) for blocks in by_target])

    def _pooled(self, probabilities: Array) -> Array:
        """Their geometric mean, which stays sure where the members agree and an arithmetic one would not."""
        width = probabilities.shape[-1]
        classes = np.concatenate([1 - probabilities, probabilities], axis=-1) if width == 1 else probabilities
        mean = np.exp(np.average(np.log(classes + ODDS_FLOOR), axis=0, weights=self.weights)) - ODDS_FLOOR
        # Where members rule out each other's classes, rounding could leave none.
        mean = np.maximum(mean, losses.SMALLEST_LIKELIHOOD**2)
        return np.asarray(mean / mean.sum(axis=1, keepdims=True))[:, -width:]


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


def blend_weights(members: Array, labels: Labels, task: Task, twins: Sequence[int] = ()) -> Array:
    """Greedy weights, drawn toward the models that the rows cannot tell from the best, since selection fits noise.

    `twins` are members that hardly differ from one another, and so must earn all their weight.
    """
    rows = labels.sample(min(MOST_GREEDY_ROWS, MOST_GREEDY_CELLS // len(task.targets)))
    labels = labels.take(rows)
    terms = np.array([losses.terms(task, member[rows], labels) for member in members], dtype=np.float32)
    greedy = _greedy(terms, labels, task)
    # A few backtests give no standard error to go by.
    if task.series:
        return greedy
    close = _closeness(terms, labels, task, twins)
    # One that leads clearly has its due from the selection.
    share = CLOSE_SHARE * (1 - close.max())
    return np.asarray((1 - share) * greedy + share * close)


def _closeness(terms: Array, labels: Labels, task: Task, twins: Sequence[int]) -> Array:
    """Weights that fall with each member's distance from the best one, in paired standard errors."""
    first, *others = np.argsort([losses.total(task, each, labels.weights) for each in terms], kind="stable")
    best = [first, *(each for each in others if each not in twins)][:MOST_CLOSE]
    units, weights = labels.units(), 1 if labels.weights is None else labels.weights
    by_unit = np.array([np.bincount(units, weights * row) for row in losses.penalties(task, terms[best]).mean(axis=1)])
    behind = by_unit - by_unit[0]
    errors = np.maximum(behind.std(axis=1) * np.sqrt(behind.shape[1]), np.finfo(np.float32).tiny)
    closeness = np.zeros(len(terms))
    closeness[best] = np.exp(-0.5 * (behind.sum(axis=1) / errors / CLOSE_SIGMAS) ** 2)
    closeness[closeness < LEAST_CLOSENESS] = 0
    return np.asarray(closeness / closeness.sum())


def _greedy(terms: Array, labels: Labels, task: Task) -> Array:
    """Ensemble selection (Caruana et al., 2004): keep adding, with replacement, whichever member helps most."""
    counts, running = np.zeros(len(terms)), np.zeros_like(terms[0])
    shortlist = np.arange(len(terms))

    def tried(candidates: Array, size: int) -> Array:
        parts = np.array_split(candidates, -(-len(candidates) // SHORTLIST))
        return np.concatenate(
            [losses.total(task, (running + terms[part]) / np.float32(size), labels.weights) for part in parts]
        )

    for size in range(1, GREEDY_STEPS + 1):
        if len(terms) > SHORTLIST and size in REVIEWS:
            shortlist = tried(np.arange(len(terms)), size).argsort()[:SHORTLIST]
        chosen = shortlist[tried(shortlist, size).argmin()]
        counts[chosen] += 1
        running += terms[chosen]
    return counts / GREEDY_STEPS
