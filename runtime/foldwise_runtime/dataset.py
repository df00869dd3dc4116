"""The typed tables, labels and folds that TypeScript wrote for a run."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array, Table, read_table
from foldwise_runtime.task import Task

# The name of the "fold" that trains on every row and validates on none.
ALL_ROWS = "all"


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
        self.test = np.arange(self.train_rows, self.train_rows + spec["testRows"])

    @cached_property
    def table(self) -> Table:
        return read_table([self.folder / "train.parquet", self.folder / "test.parquet"])

    @cached_property
    def labels(self) -> Labels:
        stored = read_table([self.folder / "labels.parquet"])
        values = np.column_stack([stored[f"target{index}"] for index in range(len(self.task.targets))])
        outcomes = [column for name, column in stored.items() if name.startswith("outcome")]
        weights, groups, times, queries = (stored.get(name) for name in ("weight", "group", "time", "query"))
        # A query's rows are scored together, so no inner split may part them.
        groups = queries if groups is None else groups
        others = np.column_stack(outcomes) if outcomes else None
        return Labels(self.task.to_space(values), weights, groups, times, queries, others)

    def pair(self, fold: str) -> tuple[Array, Array]:
        """A fold's training rows and validation rows."""
        if fold == ALL_ROWS:
            return np.arange(self.train_rows), np.arange(0)
        return np.load(self.folder / f"fold{fold}.train.npy"), np.load(self.folder / f"fold{fold}.valid.npy")

    @cached_property
    def validated(self) -> Array:
        """The rows that get an out-of-fold prediction."""
        return np.flatnonzero(np.load(self.folder / "validated.npy"))
