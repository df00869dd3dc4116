"""One model for all series, which learns from many past moments of each how to correct a plain forecast."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise_runtime.forecasting.forecaster import Forecaster, layout_of
from foldwise_runtime.forecasting.panel import Asked, Panel
from foldwise_runtime.forecasting.seasons import TINY, lengths
from foldwise_runtime.forecasting.windows import Described, Windows, reach_of, window_steps
from foldwise_runtime.models.base import Model
from foldwise_runtime.rows import Context, Labels, Rows
from foldwise_runtime.series import DAY, Series
from foldwise_runtime.tables import Array, Table, is_number, take
from foldwise_runtime.task import Target, Task

MOST_KNOWN = 8
MOST_OUTCOMES = 4
# Describing a window costs more than describing a step, so each is used for several.
FEWEST_STEPS = 4
WINDOW_CELLS = 40
# In the series' scale. Beyond this an answer is a break that nothing foretold.
LARGEST_ANSWER = 12
PREDICTED_ROWS = 200_000


@dataclass(frozen=True)
class Learned:
    # The numbers that are known in advance, which are set against their recent past.
    known: list[str]
    outcomes: int
    state: Any = None


def _calendar(layout: Series, times: Array) -> dict[str, Array]:
    positions = layout.positions(times)
    parts = {f"phase_{cycle}": positions % length for cycle, length in enumerate(layout.seasons)}
    if layout.unit in ("second", "weekday"):
        days = np.floor(times / DAY).astype(np.int64).astype("datetime64[D]")
        parts["day"] = (days - days.astype("datetime64[M]")).astype(np.int64)
        parts["day_of_year"] = (days - days.astype("datetime64[Y]")).astype(np.int64)
        parts["weekday"] = days.astype(np.int64) % 7
    return {name: values.astype(np.float32) for name, values in parts.items()}


@dataclass(frozen=True, kw_only=True)
class GlobalForecaster(Forecaster):
    # How many past forecasts it learns from.
    samples: int
    # Whether it is told which series a row is of, and its place in the calendar.
    identities: bool

    @abstractmethod
    def learner(self, samples: int, is_absolute: bool) -> Model: ...

    def reach(self, layout: Series) -> int:
        return reach_of(layout)

    def channels(self, learned: Learned, rows: Rows) -> list[Array]:
        outcomes = rows.labels.outcomes
        blank = np.full(len(rows.labels), np.nan)
        past = [blank if outcomes is None else outcomes[:, index] for index in range(learned.outcomes)]
        return [*(rows.table[name] for name in learned.known), *past]

    def learn(self, train: Rows, target: int, context: Context) -> Learned:
        layout, labels = layout_of(context), train.labels
        others = [name for name in train.table if name not in (layout.time, *layout.keys)]
        learned = Learned(
            [name for name in others if context.kinds[name] == "number"][:MOST_KNOWN],
            0 if labels.outcomes is None else min(MOST_OUTCOMES, labels.outcomes.shape[1]),
        )
        panel = self.history(learned, train, target, layout, reach=len(labels))
        windows = self._sampled(panel, layout, np.random.default_rng(context.seed + self.seed))
        if len(windows.steps) < 2:
            return learned
        described = windows.describe(panel, layout, self.log_target)
        cells = windows.series[windows.windows], windows.ends[windows.windows] + windows.steps
        rows = _rows_of(panel, train, target, layout)[cells]
        answers = np.clip(described.answers(panel.target[cells]), -LARGEST_ANSWER, LARGEST_ANSWER)
        weights = described.units * (1 if labels.weights is None else labels.weights[rows])
        # The metric may hang on a few series, which alone would teach too little.
        weights = np.minimum(weights, np.quantile(weights, 0.9)) + TINY**2
        table, inner = self._inputs(learned, described, take(train.table, rows), context)
        given = Rows(table, Labels(answers[:, None], weights / weights.mean()))
        return replace(learned, state=self.learner(len(rows), context.task.loss == "l1").fit(given, None, inner).state)

    def _sampled(self, panel: Panel, layout: Series, random: np.random.Generator) -> Windows:
        """Every series is drawn about as often, however long it is, and its later moments most."""
        is_known, width = ~np.isnan(panel.target), panel.target.shape[1]
        spans = lengths(panel.target)
        least = np.clip(spans // 3, 2, 2 * max(layout.season, 4))
        choices = np.maximum(spans - least, 0)
        per_window = max(FEWEST_STEPS, window_steps(layout) // WINDOW_CELLS, -(-self.samples // max(1, choices.sum())))
        per_window = min(layout.horizon, per_window)
        series = (
            random.choice(np.flatnonzero(choices), 2 * self.samples // per_window) if choices.any() else choices[:0]
        )
        back = 1 + (choices[series] * random.random(len(series)) ** 1.5).astype(np.int64)
        cells = np.unique(series * width + width - 1 - back)
        cells = np.sort(random.permutation(cells[is_known.ravel()[cells]])[: self.samples // per_window])
        series, ends = np.divmod(cells, width)
        # Evenly spread over the horizon, from a random start.
        spread = (random.random((len(cells), 1)) + np.arange(per_window)) * layout.horizon / per_window
        steps = 1 + spread.astype(np.int64)
        columns = ends[:, None] + steps
        windows, chosen = np.nonzero((columns < width) & is_known[series[:, None], np.minimum(columns, width - 1)])
        return Windows(series, ends, windows, steps[windows, chosen])

    def _inputs(self, learned: Learned, described: Described, table: Table, context: Context) -> tuple[Table, Context]:
        layout, features = layout_of(context), dict(described.features)
        for index, name in enumerate(learned.known):
            usual = features.pop(f"usual_{index}")
            features[f"against_usual_{index}"] = (table[name] - usual) / (np.abs(table[name]) + np.abs(usual) + TINY)
            features[f"above_usual_{index}"] = table[name] - usual
        if self.identities:
            features |= _calendar(layout, table[layout.time])
        hidden = (layout.time, *(() if self.identities else layout.keys))
        given = [name for name in table if name not in hidden and context.kinds[name] in ("number", "category")]
        features |= {f"given {name}": table[name] for name in given}
        kinds = {name: "number" if is_number(column) else "category" for name, column in features.items()}
        return features, replace(context, kinds=kinds, task=Task((Target("regression"),), "mae", loss="l1"))

    def forecast(self, learned: Learned, history: Panel, asked: Asked, table: Table, context: Context) -> Array:
        order, predictions = np.argsort(asked.series, kind="stable"), np.empty(len(asked.series))
        for rows in np.array_split(order, -(-len(order) // PREDICTED_ROWS)):
            series, windows = np.unique(asked.series[rows], return_inverse=True)
            own = replace(history, values=history.values[:, series])
            ends = np.full(len(series), history.target.shape[1] - 1)
            described = Windows(np.arange(len(series)), ends, windows, asked.steps[rows]).describe(
                own, layout_of(context), self.log_target
            )
            answers = np.zeros(len(rows))
            if learned.state is not None:
                inputs = self._inputs(learned, described, take(table, rows), context)
                answers = self.learner(0, True).apply(learned.state, *inputs)[:, 0]
            predictions[rows] = described.values(answers)
        return predictions


def _rows_of(panel: Panel, train: Rows, target: int, layout: Series) -> Array:
    """For each cell of a panel, one of the rows that it was made from."""
    usable = np.flatnonzero(~np.isnan(train.table[layout.time]) & ~np.isnan(train.labels.values[:, target]))
    series, columns = panel.cells(layout, take(train.table, usable))
    rows = np.zeros(panel.target.shape, np.int64)
    rows[series[columns >= 0], columns[columns >= 0]] = usable[columns >= 0]
    return rows
