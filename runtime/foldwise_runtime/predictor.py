"""Runs a fitted graph on a table of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise_runtime.harness import SHARED, part_of
from foldwise_runtime.operators import SOURCE, Graph, Node
from foldwise_runtime.pooling import pooled, split_pools
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table, take
from foldwise_runtime.task import Task

# Each fit of a model: the fold whose features it was fitted on, its name in the cache, its share of the mean.
FoldModels = dict[str, list[dict[str, Any]]]
# What a node learned, by the name of the part; None if it learned nothing.
States = Callable[[Node, str], Any]


def kept_part(part: str) -> str:
    """The name of what an operator keeps so that new rows can join those of the fit."""
    return f"{part}.kept"


def blended(
    graph: Graph, node: Node, task: Task, states: Callable[[Node], Any], predict: Callable[[Node], Array]
) -> Array:
    """What a node gives, given a way to get each model's predictions."""
    if node.type.startswith("model."):
        return predict(node)
    members = np.array([blended(graph, member, task, states, predict) for member in graph.inputs(node)])
    return np.asarray(
        node.operator().apply(states(node), members[0] if node.type.startswith("submit.") else members, task)
    )


def averaged(fold_models: FoldModels, predict: Callable[[Node, Any], Array]) -> Callable[[Node], Array]:
    def mean(node: Node) -> Array:
        shares = [fit["share"] for fit in fold_models[node.id]]
        return np.asarray(np.average([predict(node, fit) for fit in fold_models[node.id]], axis=0, weights=shares))

    return mean


@dataclass(frozen=True)
class Batch:
    """Rows that were all in the fit, or that are all new."""

    graph: Graph
    base: Context
    state: States
    table: Table
    are_new: bool
    _built: dict[tuple[str, str], Table] = field(default_factory=dict)

    def inputs(self, node: Node, fold: str) -> Table:
        return {name: column for each in self.graph.inputs(node) for name, column in self._columns(each, fold).items()}

    def applied(self, node: Node, fold: str, part: str) -> Any:
        operator, state = node.operator(), self.state(node, part)
        given = self.inputs(node, fold), self.graph.context(node, self.base)
        if self.are_new and node.counts_rows:
            return operator.apply_new(state, self.state(node, kept_part(part)), *given)
        return operator.apply(state, *given)

    def _columns(self, node: Node, fold: str) -> Table:
        if node.type == SOURCE:
            return self.table
        part = part_of(node, fold)
        if (node.key, part) not in self._built:
            self._built[node.key, part] = dict(zip(node.columns, self.applied(node, fold, part), strict=True))
        return self._built[node.key, part]


@dataclass(frozen=True)
class Predictor:
    graph: Graph
    base: Context
    state: States
    fold_models: FoldModels
    # What is added to the predictions of one fit of a model, for some rows.
    correction: Callable[[Node, str, Table], Array | float] = lambda node, part, table: 0

    def batch(self, table: Table, are_new: bool) -> Batch:
        return Batch(self.graph, self.base, self.state, table, are_new)

    def raw(self, stored: Table, is_new: Array) -> Array:
        """The blend's predictions, in the task's space, before the last step fits them to the metric."""
        table, pools = split_pools(stored)
        batches = [
            (rows, self.batch(table if len(rows) == len(is_new) else take(table, rows), are_new))
            for are_new in (False, True)
            if len(rows := np.flatnonzero(is_new == are_new))
        ]

        def predict(node: Node, fit: dict[str, Any]) -> Array:
            predictions = np.empty((len(is_new), self.base.task.width))
            for rows, batch in batches:
                predictions[rows] = batch.applied(node, fit["fold"], fit["part"])
            return pooled(predictions + self.correction(node, fit["part"], table), pools)

        (blend,) = self.graph.inputs(self.graph.last)
        mean = averaged(self.fold_models, predict)
        return blended(self.graph, blend, self.base.task, lambda node: self.state(node, SHARED), mean)
