"""Jobs that show how a solution's intervals held, and what its forecasts look like."""

from typing import Any

import numpy as np

from foldwise_runtime import decisions, losses
from foldwise_runtime.forecasting.forecaster import layout_of
from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.groups import group_means
from foldwise_runtime.harness import Harness
from foldwise_runtime.intervals.bands import final_bands, scored_labels
from foldwise_runtime.solution import on_test
from foldwise_runtime.tables import Array, take
from foldwise_runtime.task import bounds_of

USUAL_INTERVAL = 0.9
STEP_GROUPS = 24
PLOTTED = 2
PLOTTED_HORIZONS = 5
MOST_POINTS = 400


def _held(harness: Harness) -> tuple[Array, Array]:
    """Whether each validated row's first target lay in an interval calibrated on other rows, and its spread."""
    data, spreads = harness.data, final_bands(harness)[1][:, 0]
    labels = data.labels.take(data.validated)
    errors = (labels.values[:, 0] - harness.members(harness.graph.last)[0][:, 0]) / spreads
    splits = labels.random_splits(data.seed)
    if labels.times is not None and len(data.folds) > 1:
        periods = [np.isin(data.validated, data.pair(fold)[1]) for fold in data.folds]
        splits = [(np.flatnonzero(~period), np.flatnonzero(period)) for period in periods]
    held = np.full(len(errors), np.nan)
    for fitted_on, holdout in splits:
        if len(known := errors[fitted_on][~np.isnan(errors[fitted_on])]):
            low, high = decisions.error_quantiles(known, bounds_of(data.task.interval or USUAL_INTERVAL))
            # As in the files, an interval always reaches its own prediction.
            held[holdout] = (errors[holdout] >= min(low, 0)) & (errors[holdout] <= max(high, 0))
    return np.where(np.isnan(errors), np.nan, held), spreads


def coverage(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Overall, and in each third of the rows from the narrowest intervals to the widest."""
    held, spreads = _held(harness)
    known = np.flatnonzero(~np.isnan(held))
    thirds = np.array_split(known[np.argsort(spreads[known], kind="stable")], min(3, len(known)))
    return {
        "rows": len(known),
        "held": float(held[known].mean()),
        "byWidth": [float(held[each].mean()) for each in thirds],
    }


def _by_step(harness: Harness, predictions: Array) -> list[dict[str, Any]]:
    data, layout = harness.data, layout_of(harness.base)
    steps, table = (
        np.zeros(len(predictions), np.int64),
        {name: data.table[name] for name in (layout.time, *layout.keys)},
    )
    for train, valid in map(data.pair, data.folds):
        history = Panel.of(layout, take(table, train), [np.zeros(len(train))], 1)
        steps[np.searchsorted(data.validated, valid)] = history.facing(layout, take(table, valid))[1].steps
    labels, held, found = scored_labels(harness, predictions), _held(harness)[0], []
    rules = decisions.Decide().fit(predictions, labels, data.task)
    for group in np.array_split(np.arange(1, layout.horizon + 1), min(layout.horizon, STEP_GROUPS)):
        rows = np.flatnonzero((steps >= group[0]) & (steps <= group[-1]))
        score = decisions.score(data.task, rules, predictions[rows], labels.take(rows)) if len(rows) else np.nan
        if np.isfinite(score):
            share = float(np.nan_to_num(np.nanmean(held[rows])))
            found.append({"first": int(group[0]), "last": int(group[-1]), "score": score, "held": share})
    return found


def _points(times: Array, *columns: Array) -> list[list[float]]:
    points = np.column_stack([times, *columns])[np.argsort(times, kind="stable")]
    points = points[np.isfinite(points).all(axis=1)]
    return [list(map(float, point)) for point in points[:: -(-max(1, len(points)) // MOST_POINTS)]]


def outlook(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Of the first target: the score by step, and the largest and the worst series with their forecasts."""
    data, task, last, layout = harness.data, harness.data.task, harness.graph.last, layout_of(harness.base)
    predictions, (blend,), rules = harness.members(last)[0], harness.graph.inputs(last), harness.final_state(last)
    panel = Panel.of(layout, take(data.table, np.arange(data.train_rows)), [data.labels.values[:, 0]], layout.horizon)
    series, times, count = panel.series_of(layout, data.table), data.table[layout.time], len(panel.ends)
    missed = losses.row_losses(task, predictions, data.labels.take(data.validated))
    ranks = {
        "largest": np.nanmean(np.abs(panel.target), axis=1),
        "worst": np.nan_to_num(group_means(series[data.validated] + 1, missed, count + 1)[1:]),
    }
    chosen: dict[int, str] = {}
    for why, sizes in ranks.items():
        chosen |= dict.fromkeys(
            [int(each) for each in np.argsort(-sizes)[: 2 * PLOTTED] if each not in chosen][:PLOTTED], why
        )

    bands, raw, plots = final_bands(harness)[0], on_test(harness, blend, job["foldModels"]), []
    spreads = bands.spreads(take(data.table, data.test), raw, harness.base)
    low, high = bands.quantiles(task, rules, raw, spreads, bounds_of(task.interval or USUAL_INTERVAL))[:, 0].T
    forecast, backtest = (last.operator().apply(rules, each, task)[:, 0] for each in (raw, predictions))
    for index, why in chosen.items():
        start = layout.times(panel.ends[index : index + 1] - max(PLOTTED_HORIZONS * layout.horizon, 2 * layout.season))
        is_shown = (series == index) & (times > start)
        past, tried, ahead = np.flatnonzero(is_shown[: data.train_rows]), is_shown[data.validated], is_shown[data.test]
        plots.append(
            {
                "keys": [
                    f"{key[index]:.15g}" if isinstance(key[index], float) else str(key[index]) for key in panel.keys
                ],
                "why": why,
                "history": _points(times[past], task.from_space(data.labels.values[past, 0])),
                "backtest": _points(times[data.validated][tried], backtest[tried]),
                "forecast": _points(times[data.test][ahead], forecast[ahead], low[ahead], high[ahead]),
            }
        )
    return {"interval": task.interval or USUAL_INTERVAL, "steps": _by_step(harness, predictions), "series": plots}
