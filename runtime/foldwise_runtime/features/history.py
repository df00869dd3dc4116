"""Features of what happened before a row: labels and other outcomes, by user, item or series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise_runtime.features.among_rows import AmongRows
from foldwise_runtime.features.timeline import Timeline
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.tables import Array, Column, Table, row_count


@dataclass(frozen=True, kw_only=True)
class History:
    """With a time column, a row sees strictly earlier rows only. Without one, the harness cross-fits it."""

    time: str | None
    # Positions among the outcomes, which are summarised after the label.
    outcomes: list[int]
    smoothing: float

    @property
    def is_causal(self) -> bool:
        return self.time is not None

    def timeline(self, train: Rows, keys: Sequence[Column], context: Context) -> Timeline:
        values = [context.task.responses(train.labels.values)[:, 0]]
        values += [] if train.labels.outcomes is None else [train.labels.outcomes[:, each] for each in self.outcomes]
        times = train.table[self.time] if self.time else np.zeros(len(train.labels))
        return Timeline.fit(keys, times, np.array(values), train.labels.weights)

    def means(
        self, timeline: Timeline, keys: Sequence[Column], table: Table, prior: Array | None
    ) -> tuple[Array, Array]:
        """Each value's mean, drawn toward `prior`, and the number of rows behind it."""
        start, end = timeline.before(keys, table[self.time] if self.time else np.ones(row_count(table)))
        sums, counts = timeline.totals(start, end)
        if prior is None:
            return sums / np.where(counts > 0, counts, np.nan), end - start
        return (sums + self.smoothing * prior) / (counts + self.smoothing), end - start


@dataclass(frozen=True, kw_only=True)
class KeyHistory(History):
    """`features.user_history` and `features.item_popularity`: the same summary, from either side."""

    key: str

    def fit(self, train: Rows, context: Context) -> tuple[Timeline, Timeline]:
        return self.timeline(train, [], context), self.timeline(train, [train.table[self.key]], context)

    def apply(self, state: tuple[Timeline, Timeline], table: Table, context: Context) -> list[Column]:
        # The prior is the mean so far: the mean of all rows would hold later labels.
        prior, _ = self.means(state[0], [], table, None)
        means, count = self.means(state[1], [table[self.key]], table, prior)
        return [count.astype(np.float64), *means]


@dataclass(frozen=True, kw_only=True)
class Affinity(History):
    """How a user's outcomes in the row's category differ from that user's usual."""

    user: str
    categories: list[str]

    def levels(self, table: Table) -> list[Column]:
        return [table[name] for name in self.categories]

    def fit(self, train: Rows, context: Context) -> list[Timeline]:
        user = train.table[self.user]
        return [
            self.timeline(train, keys, context) for keys in [[user], *([user, c] for c in self.levels(train.table))]
        ]

    def apply(self, state: list[Timeline], table: Table, context: Context) -> list[Column]:
        usual, _ = self.means(state[0], [table[self.user]], table, None)
        pairs = zip(state[1:], self.levels(table), strict=True)
        return [
            lift
            for timeline, level in pairs
            for lift in self.means(timeline, [table[self.user], level], table, usual)[0] - usual
        ]


@dataclass(frozen=True, kw_only=True)
class DurationBuckets(Affinity):
    """An affinity for the bucket into which a number falls."""

    edges: list[float]

    def levels(self, table: Table) -> list[Column]:
        return [
            np.where(np.isnan(values), np.nan, np.searchsorted(self.edges, values)) for values in super().levels(table)
        ]

    def apply(self, state: list[Timeline], table: Table, context: Context) -> list[Column]:
        return [*self.levels(table), *super().apply(state, table, context)]


@dataclass(frozen=True)
class Lags:
    """The mean label of a series' latest rows, as it stood some time before the row."""

    series: list[str]
    time: str
    lags: list[float]
    windows: list[int]

    is_causal = True

    def fit(self, train: Rows, context: Context) -> Timeline:
        values = context.task.responses(train.labels.values)[:, :1].T
        keys = [train.table[name] for name in self.series]
        return Timeline.fit(keys, train.table[self.time], values, train.labels.weights)

    def apply(self, timeline: Timeline, table: Table, context: Context) -> list[Column]:
        columns = []
        for lag in self.lags:
            start, end = timeline.before([table[name] for name in self.series], table[self.time] - lag, inclusive=True)
            for window in self.windows:
                sums, counts = timeline.totals(np.maximum(start, end - window), end)
                columns.append(sums[0] / np.where(counts[0] > 0, counts[0], np.nan))
        return columns


@dataclass(frozen=True)
class Temporal(AmongRows):
    """Where a row falls among its key's rows. It reads no label, so test rows count as well."""

    key: str
    time: str

    @property
    def reads(self) -> list[str]:
        return [self.key, self.time]

    def group_keys(self, state: Timeline, table: Table) -> dict[str, list[Column]]:
        return {self.key: [table[self.key]]}

    def fit(self, table: Table, context: Context) -> Timeline:
        return Timeline.fit([table[self.key]], table[self.time], np.zeros((0, row_count(table))))

    def apply(self, timeline: Timeline, table: Table, context: Context) -> list[Column]:
        times = table[self.time]
        start, end = timeline.before([table[self.key]], times)
        _, with_ties = timeline.before([table[self.key]], times, inclusive=True)
        since = [np.where(end > start, times - timeline.moment_at(position), np.nan) for position in (end - 1, start)]
        return [(end - start).astype(np.float64), *since, np.maximum(with_ties - end, 1).astype(np.float64)]
