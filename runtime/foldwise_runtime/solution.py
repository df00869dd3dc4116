"""A finished solution: a graph and its fitted states, as saved in model.joblib."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from foldwise_runtime.cache import unpack
from foldwise_runtime.harness import SHARED, Harness, part_of
from foldwise_runtime.operators import SOURCE, Graph, Node
from foldwise_runtime.pooling import pooled, split_pools
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table
from foldwise_runtime.task import Task

FORMAT_VERSION = 1

# Each fit of a model: the fold whose features it was fitted on, its name in the cache, its share of the mean.
FoldModels = dict[str, list[dict[str, Any]]]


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


def on_test(harness: Harness, node: Node, fold_models: FoldModels) -> Array:
    cached = averaged(fold_models, lambda model, fit: harness.cache.get(model.key, fit["part"], "test"))
    return blended(harness.graph, node, harness.data.task, harness.final_state, cached)


def decide(harness: Harness, fold_models: FoldModels) -> Array:
    """The submitted values for the test rows or, where there are none, for the validated rows out of fold."""
    last = harness.graph.last
    if len(harness.data.test):
        return on_test(harness, last, fold_models)
    return np.asarray(last.operator().apply(harness.final_state(last), harness.members(last)[0], harness.data.task))


class Solution:
    def __init__(self, path: Path, threads: int = 1, sandbox: dict[str, Any] | None = None) -> None:
        self._saved = joblib.load(path)
        if self._saved["formatVersion"] > FORMAT_VERSION:
            raise ValueError(f"{path} was written by a newer Foldwise.")
        self._graph = Graph(self._saved["nodes"])
        self._base = Context(Task.parse(self._saved["task"]), self._saved["seed"], threads, sandbox=sandbox or {})

    def _state(self, node: Node, part: str = SHARED) -> Any:
        packed = self._saved["states"].get((node.key, part))
        return None if packed is None else unpack(packed)

    def predict(self, table: Table) -> Array:
        """`table` holds new rows, typed as the run's schema says."""
        table, pools = split_pools(table)
        built: dict[tuple[str, str], Table] = {}

        def inputs(node: Node, fold: str) -> Table:
            return {name: column for each in self._graph.inputs(node) for name, column in columns(each, fold).items()}

        def applied(node: Node, fold: str, part: str) -> Any:
            context = self._graph.context(node, self._base)
            return node.operator().apply(self._state(node, part), inputs(node, fold), context)

        def columns(node: Node, fold: str) -> Table:
            if node.type == SOURCE:
                return table
            part = part_of(node, fold)
            if (node.key, part) not in built:
                built[node.key, part] = dict(zip(node.columns, applied(node, fold, part), strict=True))
            return built[node.key, part]

        def predict(node: Node, fit: dict[str, Any]) -> Array:
            return pooled(np.asarray(applied(node, fit["fold"], fit["part"])), pools)

        return blended(
            self._graph, self._graph.last, self._base.task, self._state, averaged(self._saved["copies"], predict)
        )
