"""The latest steps of every series, side by side."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.groups import Groups
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array, Column, Table, stacked

MOST_CELLS = 40_000_000


def _series_codes(keys: list[Column], known: list[Column], rows: int) -> Array:
    """Each row's place among the distinct rows of `known`, or -1."""
    return Groups.fit(known).codes(keys) if keys else np.zeros(rows, np.int64)


@dataclass(frozen=True)
class Asked:
    """Rows to forecast: each one's series in a panel, and how many steps past that series' end it lies."""

    series: Array
    steps: Array

    def take(self, rows: Array | slice) -> "Asked":
        return Asked(self.series[rows], self.steps[rows])


@dataclass(frozen=True)
class Panel:
    """Each series ends in the last column. A gap, and the time before a series began, is NaN."""

    # One row for each series.
    keys: list[Column]
    ends: Array
    # Channels by series by steps. The first channel is the target.
    values: Array

    @classmethod
    def of(cls, layout: Series, table: Table, channels: list[Array], reach: int) -> "Panel":
        """Of the rows that have a time and a target, no further than `reach` steps back."""
        times = table[layout.time]
        usable = ~np.isnan(times) & ~np.isnan(channels[0])
        rows = slice(None) if usable.all() else np.flatnonzero(usable)
        keys = [table[name][rows] for name in layout.keys]
        return cls._gathered(keys, layout.positions(times[rows]), [each[rows] for each in channels], reach)

    @classmethod
    def _gathered(cls, keys: list[Column], positions: Array, channels: list[Array], reach: int) -> "Panel":
        """Rows of one series and step are averaged."""
        codes = _series_codes(keys, keys, len(positions))
        count = int(codes.max(initial=-1)) + 1
        ends, examples = np.full(count, np.iinfo(np.int64).min), np.empty(count, np.int64)
        np.maximum.at(ends, codes, positions)
        examples[codes] = np.arange(len(codes))
        back = ends[codes] - positions
        width = max(1, min(reach, int(back.max(initial=0)) + 1, MOST_CELLS // max(1, count * len(channels))))
        cells, is_near = codes * width + (width - 1 - back), back < width
        values = np.empty((len(channels), count * width))
        for means, channel in zip(values, channels, strict=True):
            kept = is_near & ~np.isnan(channel)
            sizes = np.bincount(cells[kept], minlength=len(means))
            means[:] = np.bincount(cells[kept], channel[kept], len(means)) / np.where(sizes > 0, sizes, np.nan)
        return cls([key[examples] for key in keys], ends, values.reshape(len(channels), count, width))

    @property
    def target(self) -> Array:
        return np.asarray(self.values[0])

    def _kept_before(self, limits: Array) -> tuple[list[Column], Array, list[Array]]:
        """As rows again: the steps of each series that come before its limit."""
        positions = self.ends[:, None] + np.arange(1 - self.target.shape[1], 1)
        series, steps = np.nonzero(~np.isnan(self.target) & (positions < limits[:, None]))
        return [key[series] for key in self.keys], positions[series, steps], list(self.values[:, series, steps])

    def _firsts(self, codes: Array, positions: Array) -> Array:
        firsts = np.full(len(self.ends), np.iinfo(np.int64).max)
        np.minimum.at(firsts, codes[codes >= 0], positions[codes >= 0])
        return firsts

    def _codes(self, keys: list[Column], rows: int) -> Array:
        return _series_codes(keys, self.keys, rows) if len(self.ends) else np.full(rows, -1)

    def series_of(self, layout: Series, table: Table) -> Array:
        """Each row's series, or -1."""
        return self._codes([table[name] for name in layout.keys], len(table[layout.time]))

    def cells(self, layout: Series, table: Table) -> tuple[Array, Array]:
        """The series and the column of each of the rows that it was made from. One that is too early lies before 0."""
        positions = layout.positions(table[layout.time])
        series = self.series_of(layout, table)
        return series, positions - self.ends[series] + self.target.shape[1] - 1

    def followed_by(self, newer: "Panel", reach: int) -> "Panel":
        """From its first step on, a series of `newer` replaces what was known of it."""
        keys, positions, channels = newer._kept_before(newer.ends + 1)
        old_keys, old_positions, old_channels = self._kept_before(
            self._firsts(self._codes(keys, len(positions)), positions)
        )
        return self._gathered(
            [stacked(*pair) for pair in zip(old_keys, keys, strict=True)],
            np.concatenate([old_positions, positions]),
            [np.concatenate(pair) for pair in zip(old_channels, channels, strict=True)],
            reach,
        )

    def facing(self, layout: Series, table: Table) -> tuple["Panel", Asked]:
        """The history for some rows, and where they lie from it. A row with no history has the series -1.

        A series is cut before the first of its rows, so that none is forecast from itself.
        """
        is_dated = ~np.isnan(table[layout.time])
        positions = layout.positions(np.nan_to_num(table[layout.time]))
        panel, codes = self, np.where(is_dated, self.series_of(layout, table), -1)
        if ((firsts := self._firsts(codes, positions)) <= self.ends).any():
            panel = self._gathered(*self._kept_before(firsts), self.target.shape[1])
            codes = np.where(is_dated, panel.series_of(layout, table), -1)
        latest = panel.ends.max() if len(panel.ends) else 0
        return panel, Asked(codes, np.maximum(1, positions - np.append(panel.ends, latest)[codes]))
