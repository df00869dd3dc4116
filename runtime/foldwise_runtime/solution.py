"""A finished solution: a graph and its fitted states, as saved in model.joblib."""

from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from foldwise_runtime import libraries
from foldwise_runtime.cache import unpack
from foldwise_runtime.decisions import Rule
from foldwise_runtime.forecasting.history import History
from foldwise_runtime.forecasting.renewal import renewed
from foldwise_runtime.harness import SHARED, Harness
from foldwise_runtime.intervals.bands import Bands, final_bands
from foldwise_runtime.operators import Graph, Node
from foldwise_runtime.predictor import FoldModels, Predictor, averaged, blended
from foldwise_runtime.probabilities import Calibration, probabilities
from foldwise_runtime.reasons import Reasons, reasons
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.tables import Array, Table, row_count, take
from foldwise_runtime.task import Task
from foldwise_runtime.trust.batches import FittedRows, GroupSizes, small_batch_warnings
from foldwise_runtime.trust.profile import Profile

FORMAT_VERSION = 1


def on_test(harness: Harness, node: Node, fold_models: FoldModels) -> Array:
    cached = averaged(fold_models, lambda model, fit: harness.cache.get(model.key, fit["part"], "test"))
    return blended(harness.graph, node, harness.data.task, harness.final_state, cached)


def decide(harness: Harness, fold_models: FoldModels) -> Array:
    """The submitted values for the test rows or, where there are none, for the validated rows out of fold."""
    data, last = harness.data, harness.graph.last
    (blend,), rules = harness.graph.inputs(last), harness.final_state(last)
    raw = on_test(harness, blend, fold_models) if len(data.test) else harness.out_of_fold(blend)
    decided = np.asarray(last.operator().apply(rules, raw, data.task))
    if not data.task.needs_bands:
        return decided
    bands, spreads = final_bands(harness)
    spreads = bands.spreads(take(data.table, data.test), raw, harness.base) if len(data.test) else spreads
    return bands.added_to(decided, data.task, rules, raw, spreads)


class OldModel(Exception):
    """The model was saved by a release that did not keep what is needed."""


class Solution:
    """Every table holds rows typed as the run's schema says. What an earlier release did not save is None or empty."""

    def __init__(self, path: Path, threads: int = 1, sandbox: dict[str, Any] | None = None) -> None:
        self._saved = saved = joblib.load(path)
        if saved["formatVersion"] > FORMAT_VERSION:
            raise ValueError(f"{path} was written by a newer Foldwise.")
        self.libraries: dict[str, str] = saved.get("libraries", {})
        self.task = Task.parse(saved["task"])
        self._states: dict[tuple[str, str], Any] = {}
        base = Context(self.task, saved["seed"], threads, sandbox=sandbox or {})
        self._predictor = Predictor(Graph(saved["nodes"]), base, self._state, saved["copies"])
        with libraries.blamed(self.libraries):
            self.rules: list[Rule] = self._state(self._predictor.graph.last, SHARED)
            kept = {name: unpack(packed) for name, packed in saved.get("forNewRows", {}).items()}
        self._profile: Profile | None = kept.get("profile")
        self._fitted_rows: FittedRows | None = kept.get("fittedRows")
        self._group_sizes: list[GroupSizes] = kept.get("groupSizes", [])
        self._calibrations: dict[int, Calibration] = kept.get("calibrations", {})
        self._bands: Bands | None = kept.get("bands")
        self.history: History | None = kept.get("history")

    def renewed(self, newer: Rows) -> "Solution":
        """A forecast that goes on from the end of some newer history."""
        layout, later = self.task.series, copy(self)
        if layout is None or self.history is None:
            raise ValueError("The model is no forecast of series, so it has no use for their history.")
        with libraries.blamed(self.libraries):
            later._predictor = renewed(self._predictor, newer, self.history.fitted_until)
        later.history = self.history.renewed(newer, layout)
        later._bands = self._bands and self._bands.renewed(newer, layout)
        return later

    def _state(self, node: Node, part: str) -> Any:
        if (node.key, part) not in self._states:
            packed = self._saved["states"].get((node.key, part))
            self._states[node.key, part] = None if packed is None else unpack(packed)
        return self._states[node.key, part]

    def unpack_all(self) -> None:
        """Pays now what the first prediction otherwise would."""
        nodes = {node.key: node for node in self._predictor.graph.nodes.values()}
        with libraries.blamed(self.libraries):
            for key, part in self._saved["states"]:
                self._state(nodes[key], part)

    def _is_new(self, table: Table) -> Array:
        """Where it makes no difference, no row counts as new."""
        return np.zeros(row_count(table), bool) if self._fitted_rows is None else ~self._fitted_rows.holds(table)

    def raw(self, table: Table) -> Array:
        with libraries.blamed(self.libraries):
            return self._predictor.raw(table, self._is_new(table))

    def decisions(self, raw: Array, table: Table) -> Array:
        """What a submission holds, and then the bounds of any intervals."""
        decided = np.asarray(self._predictor.graph.last.operator().apply(self.rules, raw, self.task))
        if self._bands is None:
            return decided
        spreads = self._bands.spreads(table, raw, self._predictor.base)
        return self._bands.added_to(decided, self.task, self.rules, raw, spreads)

    def scales(self, raw: Array, table: Table) -> Array | None:
        """As `Labels` holds them, for the metrics that need any."""
        if self._bands and self.task.levels:
            return np.asarray(self._bands.spreads(table, raw, self._predictor.base)[:, 0])
        is_scaled = self.task.metric == "mase"
        return self.history.scales(table, self.task.series) if is_scaled and self.history and self.task.series else None

    def probabilities(self, raw: Array) -> list[Array]:
        """For each target, rows by classes."""
        found = probabilities(self.task, self.rules, self._calibrations, raw)
        if found is None:
            raise OldModel("it has no probabilities for grades or for a ranking")
        return found

    def reasons(self, table: Table) -> Reasons:
        if self._profile is None:
            raise OldModel("it does not know the columns' usual values, against which a row is explained")
        # One fit of each model tells much the same story as all of them do, in a fraction of the time.
        heaviest = {
            name: [max(fits, key=lambda fit: fit["share"])] for name, fits in self._predictor.fold_models.items()
        }
        placing = (self.task.series.time, *self.task.series.keys) if self.task.series else ()
        usual = {name: column.usual_values for name, column in self._profile.columns.items() if name not in placing}
        if not usual:
            raise ValueError("The forecast rests on each series' history alone, so no column explains it.")
        return reasons(
            replace(self._predictor, fold_models=heaviest), usual, table, self._is_new(table), self.raw(table)
        )

    @property
    def is_profiled(self) -> bool:
        return self._profile is not None

    def warnings(self, table: Table) -> list[str]:
        """The ways in which some rows are unlike those on which the expected score was measured."""
        found = self._profile.warnings(table) if self._profile else []
        if self.history and self.task.series:
            found += self.history.warnings(table, self.task.series)
        new = np.flatnonzero(self._is_new(table)) if self._group_sizes else np.arange(0)
        if len(new):
            made = (column for node in self._saved["nodes"] for column in node["columns"])
            sources = {column["name"]: column["sources"] for column in made if "sources" in column}
            batch = self._predictor.batch(take(table, new), are_new=True)
            found += small_batch_warnings(self._group_sizes, batch, sources)
        return found

    def unmatched_warnings(self, table: Table) -> list[str]:
        return [warning for join in (self._profile.joins if self._profile else []) if (warning := join.warning(table))]
