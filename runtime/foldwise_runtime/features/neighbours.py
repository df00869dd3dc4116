"""Label-free features of the rows just before and after a row in time."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from foldwise_runtime.features.among_rows import AmongRows
from foldwise_runtime.features.timeline import Timeline
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table

# With no key, a row's company is judged in stretches of about this many moments.
STRETCH_MOMENTS = 20


@dataclass(frozen=True)
class Neighbours(AmongRows):
    time: str
    by: list[str]
    measures: list[dict[str, Any]]
    # Among a sample of the rows, each would have other neighbours.
    needs_all_rows: ClassVar[bool] = True

    @property
    def _values(self) -> list[str]:
        return sorted({each["value"] for each in self.measures if "value" in each})

    @property
    def reads(self) -> list[str]:
        return [self.time, *self.by, *self._values]

    def group_keys(self, line: Timeline, table: Table) -> dict[str, list[Column]]:
        moments = line.moments[np.isfinite(line.moments)]
        if self.by or len(moments) < 2:
            return {" and ".join(self.by): [table[name] for name in self.by]} if self.by else {}
        return {self.time: [table[self.time] // (STRETCH_MOMENTS * (moments[-1] - moments[0]) / len(moments))]}

    def fit(self, table: Table, context: Context) -> Timeline:
        times = table[self.time]
        values = np.array([table[name] for name in self._values], dtype=np.float64).reshape(-1, len(times))
        return Timeline.fit([table[name] for name in self.by], times, np.where(np.isinf(values), np.nan, values))

    def apply(self, line: Timeline, table: Table, context: Context) -> list[Column]:
        keys, times = [table[name] for name in self.by], table[self.time]
        first, here = line.before(keys, times)
        after = line.before(keys, times, inclusive=True)[1]
        last = line.before(keys, np.full(len(times), np.finfo(np.float64).max), inclusive=True)[1]
        # Where each moment's rows begin, and where the last one's end.
        edges = np.append(np.flatnonzero(np.diff(line.stamps, prepend=-1)), len(line.stamps))

        def window(steps: int) -> tuple[Array, Array]:
            if steps == 0:
                return here, after
            reach = edges.take(np.searchsorted(edges, after if steps > 0 else here) + steps, mode="clip")
            return (after, np.minimum(reach, last)) if steps > 0 else (np.maximum(reach, first), here)

        windows = {steps: window(steps) for steps in {each["steps"] for each in self.measures}}
        return [
            np.where(np.isnan(times), np.nan, self._measure(line, table, each, *windows[each["steps"]]))
            for each in self.measures
        ]

    def _measure(self, line: Timeline, table: Table, measure: dict[str, Any], start: Array, end: Array) -> Array:
        if measure["stat"] == "count":
            # A row that was not fitted on still shares its own moment.
            return np.asarray(np.maximum(end - start, measure["steps"] == 0))
        if measure["stat"] == "gap":
            farthest = line.moment_at(end - 1 if measure["steps"] > 0 else start)
            return np.where(end > start, np.abs(farthest - table[self.time]), np.nan)
        total, count = line.totals(start, end, self._values.index(measure["value"]))
        mean = total / np.where(count > 0, count, np.nan)
        return np.asarray(table[measure["value"]] - mean if measure["stat"] == "offset" else mean)
