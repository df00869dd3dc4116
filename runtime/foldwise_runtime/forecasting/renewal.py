"""A saved solution, brought up to the end of some newer history without learning anything anew."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise_runtime.forecasting.forecaster import Forecaster, layout_of
from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.operators import Node
from foldwise_runtime.predictor import Predictor
from foldwise_runtime.rows import Rows
from foldwise_runtime.tables import Array, Table


def renewed(predictor: Predictor, newer: Rows, fitted_until: float) -> Predictor:
    """A forecaster reads the newer history. Any other model is moved by its latest errors in each series."""
    layout, states = layout_of(predictor.base), dict[tuple[str, str], Any]()
    errors: dict[tuple[str, str], list[Panel]] = {}
    unseen = newer.take(np.flatnonzero(newer.table[layout.time] > fitted_until))
    everything, latest = (predictor.batch(rows.table, are_new=True) for rows in (newer, unseen))
    for name, fits in predictor.fold_models.items():
        node = predictor.graph.nodes[name]
        for fit in fits:
            key, model = (node.key, fit["part"]), node.operator()
            if isinstance(model, Forecaster):
                given = Rows(everything.inputs(node, fit["fold"]), newer.labels)
                states[key] = model.renewed(predictor.state(node, fit["part"]), given, predictor.base)
            elif len(unseen.labels):
                missed = unseen.labels.values - latest.applied(node, fit["fold"], fit["part"])
                errors[key] = [Panel.of(layout, unseen.table, [each], layout.horizon) for each in missed.T]

    def correction(node: Node, part: str, table: Table) -> Array | float:
        def usual(panel: Panel) -> Array:
            # One error alone counts by half.
            means = np.nansum(panel.target, axis=1) / (1 + (~np.isnan(panel.target)).sum(axis=1))
            return np.asarray(np.append(means, 0)[panel.series_of(layout, table)])

        return np.column_stack([usual(each) for each in errors[node.key, part]]) if (node.key, part) in errors else 0

    return replace(
        predictor,
        state=lambda node, part: states.get((node.key, part)) or predictor.state(node, part),
        correction=correction,
    )
