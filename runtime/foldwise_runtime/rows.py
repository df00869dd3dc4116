"""What an operator is given to fit on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise_runtime.tables import Array, Table, take
from foldwise_runtime.task import Task

INNER_SPLITS = 5
TIME_BLOCKS = 10
TIME_UNITS = 40


def scaled_weights(weights: Array | None, scales: Array | None) -> Array | None:
    """Those under which the absolute error is in proportion to MASE. A row with no scale does not count."""
    if scales is None:
        return weights
    return np.asarray((1 if weights is None else weights) / np.where(scales > 0, scales, np.inf))


@dataclass(frozen=True)
class Labels:
    """Labels (rows by targets, in the task's space) and what says how the rows relate.

    Of several targets, a row may lack some, which are then NaN.
    """

    values: Array
    weights: Array | None = None
    groups: Array | None = None
    times: Array | None = None
    # What a ranking is scored within.
    queries: Array | None = None
    # Rows by the other things that happened to them, which test lacks.
    outcomes: Array | None = None
    # The size against which a row's error is measured: its series' under MASE, and its own under a metric of quantiles.
    scales: Array | None = None
    # Where there are rows from outside the competition, which those are.
    is_outside: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Labels":
        extras = (self.weights, self.groups, self.times, self.queries, self.outcomes, self.scales, self.is_outside)
        return Labels(self.values[rows], *(None if extra is None else extra[rows] for extra in extras))

    def known(self, target: int) -> Array | slice:
        """The rows that have a label for one of several targets."""
        gaps = np.isnan(self.values[:, target])
        return np.flatnonzero(~gaps) if gaps.any() else slice(None)

    def weighted(self, counts: Array) -> "Labels":
        return replace(self, weights=counts if self.weights is None else counts * self.weights)

    def units(self) -> Array:
        """Numbers the sets of rows whose errors cannot be taken as independent: a query, a group, a stretch of time."""
        keys = self.groups if self.queries is None else self.queries
        if keys is None and self.times is not None:
            keys = np.searchsorted(np.quantile(self.times, np.linspace(0, 1, TIME_UNITS)), self.times)
            # One date or two say nothing of how dates vary, and would show no error at all.
            keys = keys if len(np.unique(keys)) > 2 else None
        return np.arange(len(self)) if keys is None else np.asarray(np.unique(keys, return_inverse=True)[1])

    def sample(self, most: int) -> Array:
        """About `most` evenly spread rows at most, in whole queries."""
        units = np.arange(len(self)) if self.queries is None else np.unique(self.queries, return_inverse=True)[1]
        return np.flatnonzero(units % -(-len(self) // most) == 0)

    def random_splits(self, seed: int) -> list[tuple[Array, Array]]:
        """(rows to fit on, rows to apply to) pairs that cover every row once and keep groups whole."""
        units = np.arange(len(self))
        if self.groups is not None and len(np.unique(self.groups)) > 1:
            units = np.unique(self.groups, return_inverse=True)[1]
        parts = np.random.default_rng(seed).permutation(units.max() + 1)[units] % INNER_SPLITS
        return [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in np.unique(parts)]

    def cross_fit_splits(self, seed: int) -> list[tuple[Array, Array]]:
        """As `random_splits`, but when time matters only strictly earlier rows are fitted on for a row."""
        if self.times is None:
            return self.random_splits(seed)
        edges = np.unique(np.quantile(self.times, np.linspace(0, 1, TIME_BLOCKS + 1)[1:-1], method="lower"))
        blocks = np.searchsorted(edges, self.times, side="left")
        return [(np.flatnonzero(blocks < block), np.flatnonzero(blocks == block)) for block in np.unique(blocks)[1:]]


@dataclass(frozen=True)
class Rows:
    table: Table
    labels: Labels

    def take(self, rows: Array) -> "Rows":
        return Rows(take(self.table, rows), self.labels.take(rows))


@dataclass(frozen=True)
class Context:
    task: Task
    seed: int = 0
    threads: int = 1
    # The kind of each input column, since text and categories, or dates and numbers, are stored alike.
    kinds: dict[str, str] = field(default_factory=dict)
    sandbox: dict[str, Any] = field(default_factory=dict)
    # For a refit, which has no validation rows to measure it on: each target's smearing factor in the folds.
    smearing: Sequence[float] = ()
    # The share of the GPU's memory that a fit may take; 0 for no GPU.
    gpu_share: float = 0
