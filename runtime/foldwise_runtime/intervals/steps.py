"""The likely size of a forecast's error, going by its step and by how unsteady its series has been."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise_runtime.forecasting.forecaster import layout_of
from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.forecasting.seasons import TINY, changes, fading_mean, lengths
from foldwise_runtime.intervals.rows import log_sizes
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array, Table

# The power of the step by which errors grow: where the backtests say little, and the least and the most.
GROWTH, LEAST_GROWTH, MOST_GROWTH = 0.3, 0.03, 1.2
# The errors of one series in one backtest are much alike, so the prior is worth so many of those.
PRIOR_BACKTESTS = 2


def _reach(layout: Series) -> int:
    return max(40, 3 * layout.horizon, 4 * layout.season)


def history_of(rows: Rows, target: int, layout: Series) -> Panel:
    return Panel.of(layout, rows.table, [rows.labels.values[:, target]], _reach(layout))


def describe(history: Panel, table: Table, predictions: Array, layout: Series) -> Array:
    """Logarithms, for each row: of its series' noise, of its step, and of other sizes over that noise."""
    history, asked = history.facing(layout, table)
    past = np.pad(history.target, ((0, 0), (2, 0)), constant_values=np.nan)
    moves, seasonal, rate = changes(past, 1), changes(past, layout.season), 2 / max(layout.horizon, layout.season, 6)
    measures = [moves, seasonal, changes(seasonal, 1), changes(past, layout.horizon), past]
    sizes = np.array([fading_mean(np.abs(each), fading) for each in measures for fading in (rate / 4, rate)]).T
    # A series that has never moved still may, and one with no history may be like any other.
    unknown = float(np.nanstd(past)) + TINY if len(past) else 1.0
    noise = np.fmin(sizes[:, 0], sizes[:, 2] + sizes[:, 4])
    steady = 0.1 * float(np.median(noise[noise > 0])) if (noise > 0).any() else unknown
    noise = np.where(noise > 0, noise, np.where(np.isnan(noise), unknown, steady))
    ratios = np.nan_to_num(np.log(sizes / noise[:, None] + 0.05))
    of_series = np.column_stack([np.log(noise), np.log(np.minimum(lengths(past), 40) / 40), ratios])
    of_rows = np.vstack([of_series, [np.log(unknown), *np.zeros(of_series.shape[1] - 1)]])[asked.series]
    level = np.append(sizes[:, -1] + noise, np.nan)[asked.series]
    height = np.nan_to_num(np.log(np.abs(predictions) / level + 0.1))
    return np.column_stack([of_rows[:, 0], np.log(asked.steps), height, of_rows[:, 1:]])


@dataclass(frozen=True)
class StepSpread:
    # Of the columns that `describe` gives.
    powers: Array
    history: Panel

    @classmethod
    def fit(cls, described: Array, errors: Array, history: Panel, layout: Series) -> tuple["StepSpread", Array]:
        """Also gives each row's spread. A dozen powers cannot learn the errors by heart."""
        inputs = described[:, 1:] - described[:, 1:].mean(axis=0)
        sizes = log_sizes(errors / np.exp(described[:, 0])) - GROWTH * inputs[:, 0]
        prior = PRIOR_BACKTESTS * layout.horizon * np.diag([0.1, *np.ones(inputs.shape[1] - 1)])
        powers = np.append(1, np.linalg.solve(inputs.T @ inputs + prior, inputs.T @ sizes))
        powers[1] = np.clip(powers[1] + GROWTH, LEAST_GROWTH, MOST_GROWTH)
        return cls(powers, history), np.exp(described @ powers)

    def apply(self, table: Table, predictions: Array, context: Context) -> Array:
        return np.asarray(np.exp(describe(self.history, table, predictions, layout_of(context)) @ self.powers))

    def renewed(self, newer: Rows, target: int, layout: Series) -> "StepSpread":
        return replace(self, history=self.history.followed_by(history_of(newer, target, layout), _reach(layout)))
