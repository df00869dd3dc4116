"""Normalised conformal prediction: the quantiles of the errors out of fold, each over its row's spread."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise_runtime.decisions import Rule, error_quantiles
from foldwise_runtime.harness import SHARED, Harness
from foldwise_runtime.intervals.rows import RowSpread
from foldwise_runtime.intervals.steps import StepSpread, describe, history_of
from foldwise_runtime.rows import Context, Labels, Rows
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array, Table, take
from foldwise_runtime.task import Task, bounds_of

KEPT_ERRORS = 4000


@dataclass(frozen=True)
class Band:
    """Of one target."""

    spread: RowSpread | StepSpread
    # Errors over spreads, in order.
    errors: Array


@dataclass(frozen=True)
class Bands:
    of_targets: list[Band]

    def spreads(self, table: Table, raw: Array, context: Context) -> Array:
        return np.column_stack(
            [band.spread.apply(table, raw[:, at], context) for at, band in enumerate(self.of_targets)]
        )

    def renewed(self, newer: Rows, layout: Series) -> "Bands":
        return Bands(
            [
                replace(band, spread=band.spread.renewed(newer, at, layout))
                if isinstance(band.spread, StepSpread)
                else band
                for at, band in enumerate(self.of_targets)
            ]
        )

    def quantiles(self, task: Task, rules: list[Rule], raw: Array, spreads: Array, levels: tuple[float, ...]) -> Array:
        """Rows by targets by levels."""
        offsets = np.array([error_quantiles(band.errors, levels) for band in self.of_targets])
        values = task.from_space(raw[:, :, None] + spreads[:, :, None] * offsets)
        return np.asarray(np.maximum(values, np.array([rule.floor for rule in rules])[:, None]))

    def added_to(self, decided: Array, task: Task, rules: list[Rule], raw: Array, spreads: Array) -> Array:
        """What a submission holds, followed by each target's two bounds where an interval is wanted."""
        if task.metric == "pinball":
            decided = self.quantiles(task, rules, raw, spreads, task.levels)[:, :, 0]
        if task.interval is None:
            return decided
        low, high = self.quantiles(task, rules, raw, spreads, bounds_of(task.interval)).transpose(2, 0, 1)
        if task.metric != "pinball":
            low, high = np.minimum(low, decided), np.maximum(high, decided)
        return np.hstack([decided, np.stack([low, high], axis=2).reshape(len(raw), -1)])


def _fit_band(harness: Harness, target: int, predictions: Array) -> tuple[Band, Array]:
    data, layout = harness.data, harness.data.task.series
    errors = data.labels.values[data.validated, target] - predictions
    known, spreads = np.flatnonzero(~np.isnan(errors)), np.ones(len(errors))
    spread: RowSpread | StepSpread
    if layout is None:
        kinds = next(iter(harness.graph.nodes.values())).columns
        rows = harness.labelled(data.table, data.validated[known])
        spread, spreads[known] = RowSpread.fit(
            rows, predictions[known], errors[known], replace(harness.base, kinds=kinds)
        )
    else:
        table = {name: data.table[name] for name in (layout.time, *layout.keys)}
        places, parts = [], []
        for train, valid in map(data.pair, data.folds):
            places.append(np.searchsorted(data.validated, valid))
            history = history_of(harness.labelled(table, train), target, layout)
            parts.append(describe(history, take(table, valid), predictions[places[-1]], layout))
        described = np.vstack(parts)[np.argsort(np.concatenate(places))]
        history = history_of(harness.labelled(table, np.arange(data.train_rows)), target, layout)
        spread, spreads[known] = StepSpread.fit(described[known], errors[known], history, layout)
    ordered = np.sort(errors[known] / spreads[known])
    return Band(spread, ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), KEPT_ERRORS)).astype(int)]), spreads


def fit_bands(harness: Harness, predictions: Array) -> tuple[Bands, Array]:
    """For some out-of-fold predictions. Also gives their spreads, as rows by targets."""
    fitted = [_fit_band(harness, target, column) for target, column in enumerate(predictions.T)]
    return Bands([band for band, _ in fitted]), np.column_stack([spreads for _, spreads in fitted])


def final_bands(harness: Harness) -> tuple[Bands, Array]:
    """Those of a whole solution."""
    last = harness.graph.last
    found: tuple[Bands, Array] | None = harness.cache.find(last.key, SHARED, "bands")
    if found is None:
        found = fit_bands(harness, harness.members(last)[0])
        harness.cache.put(last.key, SHARED, "bands", found)
    return found


def scored_labels(harness: Harness, predictions: Array) -> Labels:
    """Those of the validated rows. A metric of quantiles needs each row's spread with them."""
    labels = harness.data.labels.take(harness.data.validated)
    return replace(labels, scales=fit_bands(harness, predictions)[1][:, 0]) if harness.data.task.levels else labels
