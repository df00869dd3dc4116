"""What every forecasting family shares: each target's history, rows with none, and history that grows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise_runtime.forecasting.panel import Asked, Panel
from foldwise_runtime.forecasting.seasons import filled
from foldwise_runtime.models.base import Fitted
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array, Table, take

# A row that lies more horizons ahead than this is forecast as the same season was before then.
FURTHEST_HORIZONS = 3
BLOCK_CELLS = 50_000


@dataclass(frozen=True)
class TargetState:
    learned: Any
    history: Panel
    # For when no series that is asked about has any history.
    usual: float


def layout_of(context: Context) -> Series:
    if context.task.series is None:
        raise ValueError("It forecasts series, and these rows form none.")
    return context.task.series


@dataclass(frozen=True, kw_only=True)
class Forecaster(ABC):
    """What it learned is kept apart from the history that it forecasts from, so that the history can be renewed."""

    seed: int = 0
    # A sample of rows would be no series, so this is not used.
    max_rows: int | None = None
    log_target: bool = False

    @abstractmethod
    def reach(self, layout: Series) -> int:
        """How many steps of history a forecast reads."""

    @abstractmethod
    def forecast(self, learned: Any, history: Panel, asked: Asked, table: Table, context: Context) -> Array:
        """A number for each row of `table`, all of which have history."""

    def learn(self, train: Rows, target: int, context: Context) -> Any:
        return None

    def channels(self, learned: Any, rows: Rows) -> list[Array]:
        """What it keeps the history of, besides the target."""
        return []

    def history(self, learned: Any, rows: Rows, target: int, layout: Series, reach: int | None = None) -> Panel:
        channels = [rows.labels.values[:, target], *self.channels(learned, rows)]
        return Panel.of(layout, rows.table, channels, reach or self.reach(layout))

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Fitted:
        layout, states = layout_of(context), []
        if lacking := [name for name in (layout.time, *layout.keys) if name not in train.table]:
            raise ValueError(f'Its inputs lack "{lacking[0]}", by which the rows form series.')
        for target, labels in enumerate(train.labels.values.T):
            learned = self.learn(train, target, context)
            states.append(TargetState(learned, self.history(learned, train, target, layout), float(np.nanmean(labels))))
        return Fitted(states, [], {}, [1.0] * len(states))

    def renewed(self, states: list[TargetState], newer: Rows, context: Context) -> list[TargetState]:
        """The same fit, to forecast from the end of some later rows."""
        layout = layout_of(context)

        def history(state: TargetState, target: int) -> Panel:
            return state.history.followed_by(self.history(state.learned, newer, target, layout), self.reach(layout))

        return [replace(state, history=history(state, target)) for target, state in enumerate(states)]

    def apply(self, states: list[TargetState], table: Table, context: Context) -> Array:
        return np.column_stack([self._apply_target(state, table, context) for state in states])

    def _apply_target(self, state: TargetState, table: Table, context: Context) -> Array:
        layout = layout_of(context)
        history, asked = state.history.facing(layout, table)
        excess = np.maximum(0, asked.steps - FURTHEST_HORIZONS * layout.horizon - layout.season)
        asked = replace(asked, steps=asked.steps - -(-excess // layout.season) * layout.season)
        predictions, rows = np.full(len(asked.steps), state.usual), np.flatnonzero(asked.series >= 0)
        if len(rows):
            predictions[rows] = self.forecast(state.learned, history, asked.take(rows), take(table, rows), context)
        if len(new := np.flatnonzero(asked.series < 0)) and len(history.ends):
            # A series with no history is taken to be as the others lately were.
            predictions[new] = np.nanmean(history.target[:, -max(layout.season, 4) :])
        return predictions


@dataclass(frozen=True, kw_only=True)
class LocalForecaster(Forecaster):
    """One that forecasts each series from its own past alone."""

    @abstractmethod
    def extend(self, past: Array, steps: int, layout: Series) -> Array:
        """The next steps of some series that have no gaps."""

    def forecast(self, learned: Any, history: Panel, asked: Asked, table: Table, context: Context) -> Array:
        layout, steps = layout_of(context), int(asked.steps.max())
        series, places = np.unique(asked.series, return_inverse=True)
        past = filled(history.target[series], layout.season)
        blocks = np.array_split(past, min(len(past), -(-past.size // BLOCK_CELLS)))
        return np.asarray(np.vstack([self.extend(block, steps, layout) for block in blocks])[places, asked.steps - 1])
