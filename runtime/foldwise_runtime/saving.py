"""Writes model.joblib."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from foldwise_runtime import libraries
from foldwise_runtime.cache import pack, unpack, write_atomically
from foldwise_runtime.forecasting.history import History
from foldwise_runtime.harness import SHARED, Harness, part_of
from foldwise_runtime.intervals.bands import final_bands, scored_labels
from foldwise_runtime.operators import Graph, Node
from foldwise_runtime.predictor import FoldModels, kept_part
from foldwise_runtime.probabilities import fit_calibrations, threshold
from foldwise_runtime.solution import FORMAT_VERSION
from foldwise_runtime.trust.batches import FittedRows, GroupSizes
from foldwise_runtime.trust.profile import Profile, Watched


def _features(graph: Graph, node: Node) -> Iterator[Node]:
    for source in graph.inputs(node):
        yield source
        yield from _features(graph, source)


def save_model(
    harness: Harness, nodes: list[dict[str, Any]], fold_models: FoldModels, watched: Watched, file: Path
) -> dict[str, Any]:
    """Gives what a model card needs of the file: its threshold, and the libraries' versions."""
    graph, data = harness.graph, harness.data
    states: dict[tuple[str, str], bytes] = {}
    features: dict[tuple[str, str], tuple[Node, str]] = {}
    for node in graph.nodes.values():
        for fit in fold_models.get(node.id, []):
            states[node.key, fit["part"]] = harness.cache.packed_state(node.key, fit["part"])
            features |= {(each.key, part_of(each, fit["fold"])): (each, fit["fold"]) for each in _features(graph, node)}
        if node.type.startswith(("ensemble.", "submit.")):
            states[node.key, SHARED] = pack(harness.final_state(node))

    sizes: dict[str, GroupSizes] = {}
    for (key, part), (node, fold) in features.items():
        if (packed := harness.feature_state(node, fold)) is None:
            continue
        states[key, part] = packed
        if not node.counts_rows:
            continue
        operator, state, table = node.operator(), unpack(packed), harness.counted(node, fold)
        if hasattr(operator, "keep"):
            states[key, kept_part(part)] = pack(operator.keep(state, table, harness.context(node)))
        if hasattr(operator, "group_keys"):
            for name, columns in operator.group_keys(state, table).items():
                if name not in sizes and (found := GroupSizes.fit(node.id, fold, name, columns)):
                    sizes[name] = found

    if data.task.levels:
        # With each row's spread, as `predict` will score new rows.
        predictions = harness.members(graph.last)[0]
        rules = graph.last.operator().fit(predictions, scored_labels(harness, predictions), data.task)
        states[graph.last.key, SHARED] = pack(rules)
    needs_rows = any(node.counts_rows for node, _ in features.values())
    layout = data.task.series
    for_new_rows = {
        "bands": final_bands(harness)[0] if data.task.needs_bands else None,
        "history": layout and History.of(harness.labelled(data.table, np.arange(data.train_rows)), layout),
        "profile": Profile.fit(data, watched),
        "fittedRows": FittedRows.of(data.table, watched.joined) if needs_rows else None,
        "groupSizes": list(sizes.values()),
        "calibrations": fit_calibrations(data.task, harness.members(graph.last)[0], data.labels.take(data.validated)),
    }
    saved = {
        "formatVersion": FORMAT_VERSION,
        "task": data.task_spec,
        "seed": data.seed,
        "nodes": nodes,
        "copies": fold_models,
        "states": states,
        "libraries": libraries.installed(),
        # Packed, so that opening the file needs none of their classes.
        "forNewRows": {name: pack(value) for name, value in for_new_rows.items()},
    }
    content = io.BytesIO()
    joblib.dump(saved, content)
    write_atomically(file, content.getvalue())
    return {"threshold": threshold(data.task, unpack(states[graph.last.key, SHARED])), "libraries": saved["libraries"]}
