"""Runs a graph's nodes on a fold. It alone decides which rows, and which labels, an operator sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.cache import DamagedFile, NodeCache
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.features.among_rows import AmongRows
from foldwise_runtime.operators import SOURCE, Graph, Node
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.tables import Array, Column, Table, replaced, row_count, take

SHARED = "shared"
SELECTION = "features.columns"
MOST_BATCHES = 8


def part_of(node: Node, fold: str) -> str:
    """Only what depends on labels is computed per fold."""
    return fold if node.per_fold else SHARED


@dataclass(frozen=True)
class Harness:
    data: Dataset
    cache: NodeCache
    graph: Graph
    base: Context

    def context(self, node: Node) -> Context:
        return self.graph.context(node, self.base)

    def inputs(self, node: Node, fold: str) -> Table:
        return {name: column for each in self.graph.inputs(node) for name, column in self.columns(each, fold).items()}

    def columns(self, node: Node, fold: str) -> Table:
        if node.type == SOURCE:
            return self.data.table
        if node.type == SELECTION:
            # A selection would only copy its input into the cache.
            inputs = self.inputs(node, fold)
            return {name: inputs[name] for name in node.columns}
        part = part_of(node, fold)
        columns = self.cache.find(node.key, part, "columns")
        return dict(zip(node.columns, self._store(node, fold) if columns is None else columns, strict=True))

    def feature_state(self, node: Node, fold: str) -> bytes | None:
        """What a feature node learned, packed. The table and a selection of it learn nothing."""
        if node.type in (SOURCE, SELECTION):
            return None
        try:
            return self.cache.packed_state(node.key, part_of(node, fold))
        except DamagedFile:
            self._store(node, fold)
            return self.cache.packed_state(node.key, part_of(node, fold))

    def _store(self, node: Node, fold: str) -> list[Column]:
        state, columns = self._build(node, fold)
        self.cache.put_state(node.key, part_of(node, fold), state)
        self.cache.put(node.key, part_of(node, fold), "columns", columns)
        return columns

    def labelled(self, table: Table, rows: Array) -> Rows:
        return Rows(take(table, rows), self.data.labels.take(rows))

    def _counts_earlier_rows(self, node: Node) -> bool:
        """With a time split and no test set, the model is for later rows, which will not have been counted."""
        return node.per_fold and node.counts_rows and self.data.labels.times is not None and not len(self.data.test)

    def counted(self, node: Node, fold: str) -> Table:
        """The rows that a label-free node is fitted on."""
        table = self.inputs(node, fold)
        return take(table, self.data.pair(fold)[0]) if self._counts_earlier_rows(node) else table

    def _by_date(self, rows: Array) -> list[Array]:
        """Rows are predicted as they come. In one batch, a new group's size would tell who is still there later."""
        _, dates = np.unique(np.asarray(self.data.labels.times)[rows], return_inverse=True)
        batches = dates * MOST_BATCHES // (dates.max() + 1)
        return [rows[batches == batch] for batch in np.unique(batches)]

    def _build(self, node: Node, fold: str) -> tuple[Any, list[Column]]:
        operator, table, context = node.operator(), self.inputs(node, fold), self.context(node)
        if not node.reads_label:
            counted = self.counted(node, fold)
            state = operator.fit(counted, context)
            columns = operator.apply(state, table, context)
            if self._counts_earlier_rows(node) and len(valid := self.data.pair(fold)[1]):
                kept = operator.keep(state, counted, context) if hasattr(operator, "keep") else None
                for batch in [valid] if isinstance(operator, AmongRows) else self._by_date(valid):
                    later = operator.apply_new(state, kept, take(table, batch), context)
                    columns = [replaced(column, batch, new) for column, new in zip(columns, later, strict=True)]
            return state, columns

        table = {name: table[name] for name in getattr(operator, "columns", table)}
        everything = np.arange(row_count(table))
        train_rows = self.data.pair(fold)[0]
        train = self.labelled(table, train_rows)
        state = operator.fit(train, context)
        if getattr(operator, "is_causal", False):
            # It looks only at rows strictly before the one in hand, so no row meets its own label.
            return state, [column.astype(np.float32) for column in operator.apply(state, table, context)]
        built = np.full((len(node.columns), len(everything)), np.nan, dtype=np.float32)
        # Validation rows come as a batch of their own, as test rows do, here and in `predict`.
        for batch in (np.setdiff1d(everything[: self.data.train_rows], train_rows), everything[self.data.train_rows :]):
            if len(batch):
                built[:, batch] = operator.apply(state, take(table, batch), context)
        # A training row's features come from other rows' labels, never its own.
        for fitted_on, holdout in train.labels.cross_fit_splits(context.seed):
            inner = operator.fit(train.take(fitted_on), context)
            built[:, train_rows[holdout]] = operator.apply(inner, take(train.table, holdout), context)
        return state, list(built)

    def out_of_fold(self, node: Node) -> Array:
        """Predictions for the validated rows; where folds repeat, their mean."""
        predictions = self.cache.find(node.key, SHARED, "oof")
        if predictions is None:
            gather = self._cross_fitted if node.type.startswith("ensemble.") else self._gathered
            predictions = gather(node)
            self.cache.put(node.key, SHARED, "oof", predictions)
        return np.asarray(predictions)

    def _gathered(self, node: Node) -> Array:
        folds = [(self.data.pair(fold)[1], self.cache.get(node.key, fold, "valid")) for fold in self.data.folds]
        total, counts = np.zeros((self.data.train_rows, folds[0][1].shape[1])), np.zeros((self.data.train_rows, 1))
        for rows, predictions in folds:
            total[rows] += predictions
            counts[rows] += 1
        return np.asarray(total[self.data.validated] / counts[self.data.validated])

    def final_state(self, node: Node) -> Any:
        """The state of an ensemble or of the last step, fitted on all out-of-fold predictions."""
        labels, task = self.data.labels.take(self.data.validated), self.data.task
        if node.type.startswith("submit."):
            return node.operator().fit(self.members(node)[0], labels, task)
        # A stack is slow to fit, and every job of a run's last seconds needs it.
        state = self.cache.find(node.key, SHARED, "fitted")
        if state is None and (state := node.operator().fit(self.members(node), labels, task)) is not None:
            self.cache.put(node.key, SHARED, "fitted", state)
        return state

    def members(self, node: Node) -> Array:
        return np.array([self.out_of_fold(member) for member in self.graph.inputs(node)])

    def _cross_fitted(self, node: Node) -> Array:
        operator, members, task = node.operator(), self.members(node), self.data.task
        labels = self.data.labels.take(self.data.validated)
        predictions = np.empty(members.shape[1:])
        for fitted_on, holdout in labels.random_splits(self.data.seed):
            state = operator.fit(members[:, fitted_on], labels.take(fitted_on), task)
            predictions[holdout] = operator.apply(state, members[:, holdout], task)
        return predictions
