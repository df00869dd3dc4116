"""The typed tables, labels and folds that TypeScript wrote for a run."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

from foldwise_runtime.pooling import split_pools
from foldwise_runtime.rows import Labels, scaled_weights
from foldwise_runtime.tables import Array, Table, read_table
from foldwise_runtime.task import Task

# The name of the "fold" that trains on every row and validates on none.
ALL_ROWS = "all"
REFIT_CHECK_ROWS = 2000
COMPARED_TEST_ROWS = 5000


class Dataset:
    """Every column holds the training rows, then the test rows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        spec = json.loads((folder / "dataset.json").read_text())
        self.task_spec = spec["task"]
        self.task = Task.parse(spec["task"])
        self.seed: int = spec["seed"]
        self.folds = [str(fold) for fold in range(spec["folds"])]
        self.train_rows: int = spec["trainRows"]
        self._is_pooled: bool = spec.get("isPooled", False)
        self.test = np.arange(self.train_rows, self.train_rows + spec["testRows"])
        self.predicts_test_once: bool = spec.get("predictsTestOnce", False)
        # The first test rows, which every fold predicts, so that the folds can be compared on them.
        self.compared_test = self.test[:COMPARED_TEST_ROWS] if self.predicts_test_once else self.test

    @cached_property
    def _stored(self) -> tuple[Table, Array | None]:
        return split_pools(read_table([self.folder / "train.parquet", self.folder / "test.parquet"]))

    @property
    def table(self) -> Table:
        return self._stored[0]

    def pools(self, rows: Array) -> Array | None:
        """Where several rows have one answer, a number for each row's. Train and test may use the same ids."""
        return None if (pools := self._stored[1]) is None else 2 * pools[rows] + (rows >= self.train_rows)

    def _weights(self, given: Array | None) -> Array | None:
        """With a mean of 1, since the libraries' penalties and least leaf sizes are in units of weight."""
        weights = given
        if self._is_pooled and (pools := self.pools(np.arange(self.train_rows))) is not None:
            # Each answer counts once, however many rows it has.
            weights = (1 if given is None else given) / np.bincount(pools)[pools]
        # Single precision drops the last digits, in which one scale of weights would differ from another.
        return None if weights is None else (weights / weights.mean()).astype(np.float32).astype(np.float64)

    @cached_property
    def labels(self) -> Labels:
        stored = read_table([self.folder / "labels.parquet"])
        values = np.column_stack([stored[f"target{index}"] for index in range(len(self.task.targets))])
        outcomes = [column for name, column in stored.items() if name.startswith("outcome")]
        weights, groups, times, queries = (stored.get(name) for name in ("weight", "group", "time", "query"))
        # A query's rows are scored together, so no inner split may part them.
        groups = queries if groups is None else groups
        others = np.column_stack(outcomes) if outcomes else None
        scales = np.nan_to_num(stored["scale"]) if "scale" in stored else None
        weights = self._weights(scaled_weights(weights, scales))
        is_outside = stored["outside"] > 0 if "outside" in stored else None
        return Labels(self.task.to_space(values), weights, groups, times, queries, others, scales, is_outside)

    @cached_property
    def is_aside(self) -> Array:
        """A third of the training rows, in whole groups, which no author is ever shown."""
        units = self.labels.units()
        return np.asarray(np.random.default_rng(self.seed).permutation(units.max() + 1)[units] % 3 == 1)

    def pair(self, fold: str) -> tuple[Array, Array]:
        """A fold's training rows and validation rows."""
        if fold == ALL_ROWS:
            return np.arange(self.train_rows), np.arange(0)
        return np.load(self.folder / f"fold{fold}.train.npy"), np.load(self.folder / f"fold{fold}.valid.npy")

    def tested(self, fold: str) -> Array:
        """The test rows that a fold's model predicts."""
        return self.test if fold in (ALL_ROWS, self.folds[-1]) else self.compared_test

    @property
    def refit_check_rows(self) -> Array:
        """The rows on which a refit is set beside the last fold's model."""
        return self.pair(self.folds[-1])[1][:REFIT_CHECK_ROWS]

    @cached_property
    def validated(self) -> Array:
        """The rows that get an out-of-fold prediction."""
        return np.flatnonzero(np.load(self.folder / "validated.npy"))
