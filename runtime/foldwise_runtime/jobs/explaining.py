"""The job that explains the blend in the table's own columns, on rows that its models did not learn from."""

import time
from functools import cache
from typing import Any

import numpy as np

from foldwise_runtime import losses
from foldwise_runtime.cache import unpack
from foldwise_runtime.harness import Harness
from foldwise_runtime.jobs.comparing import paired
from foldwise_runtime.predictor import Predictor
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array, Column, is_category, thinned

MOST_ROWS = 1500
FEWEST_ROWS = 150
MOST_COLUMNS = 30
FEWEST_COLUMNS = 10
MOST_CELLS = 5_000_000
PLOTS = 4
PLOT_POINTS = 9
# An effect is a mean, which needs fewer rows than a loss does: one in this many.
PLOT_THINNING = 6
# In passes over the rows.
PLOT_COST = PLOTS * PLOT_POINTS // PLOT_THINNING
SURE = 2

# Each row of the table, and for one column the row whose cell it gets instead.
Variant = tuple[Array, str | None, Array]


class Fold:
    """The blend of one fold's models."""

    def __init__(self, harness: Harness, fold: str) -> None:
        @cache
        def state(node_id: str, part: str) -> Any:
            node = harness.graph.nodes[node_id]
            if node.type.startswith("ensemble."):
                return harness.final_state(node)
            is_model = node.type.startswith("model.")
            packed = harness.cache.packed_state(node.key, part) if is_model else harness.feature_state(node, fold)
            return packed and unpack(packed)

        fits = {name: [{"fold": fold, "part": fold, "share": 1}] for name in harness.graph.nodes}
        self._predictor = Predictor(harness.graph, harness.base, lambda node, part: state(node.id, part), fits)
        self._table = harness.data.table

    def predict(self, variants: list[Variant]) -> list[Array]:
        """All in one pass, since much of a pass's cost is the same for any number of rows."""
        own = np.concatenate([rows for rows, _, _ in variants])
        table = {name: column[own] for name, column in self._table.items()}
        for name in {name for _, name, _ in variants if name is not None}:
            donors = np.concatenate([given if changed == name else rows for rows, changed, given in variants])
            table[name] = self._table[name][donors]
        ends = np.cumsum([len(rows) for rows, _, _ in variants])
        return np.split(self._predictor.raw(table, np.zeros(len(own), bool)), ends[:-1])


def _grid(column: Column, rows: Array) -> Array:
    """Rows whose cells span a column: its commonest levels, or its quantiles."""
    if is_category(column):
        rows = rows[column.codes[rows] >= 0]
        _, first, counts = np.unique(column.codes[rows], return_index=True, return_counts=True)
        return np.asarray(rows[first[np.argsort(-counts, kind="stable")[:PLOT_POINTS]]])
    rows = rows[~np.isnan(column[rows])]
    distinct, first = np.unique(column[rows], return_index=True)
    if len(distinct) > PLOT_POINTS:
        shares = np.linspace(0.02, 0.98, PLOT_POINTS)
        marks = np.unique(np.quantile(column[rows], shares, method="lower"))
        # Where most rows hold one value, the quantiles would leave the others a single point.
        if len(marks) < PLOT_POINTS / 2:
            marks = np.union1d(marks[:1], np.quantile(distinct, shares[1:], method="lower"))
        first = first[np.isin(distinct, marks)]
    return np.asarray(rows[first])


def _effects(harness: Harness, fold: Fold, rows: Array, names: list[str]) -> list[dict[str, Any]]:
    """Partial dependence: the mean prediction when every row is given one value of a column."""
    data = harness.data
    sample = thinned(np.arange(data.train_rows), 10_000)
    grids = {name: grid for name in names if len(grid := _grid(data.table[name], sample)) > 1}
    variants: list[Variant] = [(rows, name, np.full(len(rows), row)) for name, grid in grids.items() for row in grid]
    predictions, found = iter(fold.predict(variants) if variants else []), []
    for name, grid in grids.items():
        means = np.array([data.task.from_space(data.task.split(next(predictions))[0]).mean(axis=0) for _ in grid])
        output = int(np.ptp(means, axis=0).argmax())
        values = np.asarray(data.table[name][grid]).tolist()
        found.append({"column": name, "output": output, "values": values, "means": means[:, output].tolist()})
    return found


def explain(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Takes as many rows and columns as it reckons to manage in `budget` seconds."""
    data, end = harness.data, time.perf_counter() + job["budget"]
    names, random = [each["name"] for each in job["columns"][:MOST_COLUMNS]], np.random.default_rng(data.seed)
    most_predicted = MOST_CELLS // max(len(data.table), data.task.width)
    used, row_losses = np.arange(0), []
    for name in reversed(data.folds):
        started, valid = time.perf_counter(), np.setdiff1d(data.pair(name)[1], used)
        if len(valid) == 0:
            break
        fold = Fold(harness, name)
        if len(used) == 0:
            per_row = _seconds_per_row(fold, valid, data.train_rows)
        affordable = int(min(most_predicted, (end - time.perf_counter()) / per_row))
        if len(used) == 0:
            names = names[: max(FEWEST_COLUMNS, affordable // FEWEST_ROWS - PLOT_COST)]
        wanted = np.clip(affordable // (len(names) + 1 + PLOT_COST), FEWEST_ROWS, MOST_ROWS)
        rows = _some(data.labels, valid, int(wanted))
        variants: list[Variant] = [(rows, None, rows), *((rows, each, random.permutation(rows)) for each in names)]
        row_losses.append(
            [losses.row_losses(data.task, each, data.labels.take(rows)) for each in fold.predict(variants)]
        )
        used = np.concatenate([used, rows])
        # Another fold, where one has few rows and there is time for it and for the plots.
        if len(used) >= MOST_ROWS / 2 or 2.5 * (time.perf_counter() - started) > end - started:
            break

    intact, *shuffled = np.hstack(row_losses)
    falls = (paired(intact, each, data.labels.take(used)) for each in shuffled)
    importance = [
        {"column": name, "rise": -fall["gain"], "error": fall["sigma"]} for name, fall in zip(names, falls, strict=True)
    ]
    importance.sort(key=lambda each: -each["rise"])
    plottable = {each["name"] for each in job["columns"] if each["kind"] in ("number", "category", "datetime")}
    leading = [each["column"] for each in importance if each["rise"] > SURE * each["error"]]
    plotted = [name for name in leading if name in plottable][:PLOTS]
    few = rows[:: max(1, min(PLOT_THINNING, len(rows) // 50))]
    return {"rows": len(used), "importance": importance, "effects": _effects(harness, fold, few, plotted)}


def _some(labels: Labels, rows: Array, wanted: int) -> Array:
    """Evenly spread, and in whole queries."""
    if labels.queries is not None:
        return np.asarray(rows[labels.take(rows).sample(wanted)])
    return np.asarray(rows[np.linspace(0, len(rows) - 1, min(wanted, len(rows))).astype(int)])


def _seconds_per_row(fold: Fold, valid: Array, most: int) -> float:
    """The first pass unpacks the models, so it is the second that is timed."""
    rows = np.resize(valid, min(most, 1000))
    fold.predict([(rows[:1], None, rows[:1])])
    started = time.perf_counter()
    fold.predict([(rows, None, rows)])
    return (time.perf_counter() - started) / len(rows)
