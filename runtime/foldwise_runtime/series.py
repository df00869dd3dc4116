"""How a table's rows form series, as TypeScript found it. src/competition/series/frequency.ts has the same calendar."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from foldwise_runtime.tables import Array

DAY = 86_400
# The first Monday of 1970, in days.
MONDAY = 4


@dataclass(frozen=True)
class Series:
    time: str
    keys: tuple[str, ...]
    # A step is `size` units, and step 0 lies at `phase` units.
    unit: Literal["second", "weekday", "month", "number"]
    size: float
    phase: float
    # With months: the day of the month, where 31 is always the last.
    day: int
    horizon: int
    # The lengths of its cycles in steps, the shortest first.
    seasons: tuple[int, ...]
    # Whether all series are forecast from the table's last time, rather than each from its own.
    end_together: bool

    @classmethod
    def parse(cls, spec: dict[str, Any]) -> "Series":
        unit, size, phase, day = (spec["frequency"][name] for name in ("unit", "size", "phase", "day"))
        keys, seasons = tuple(spec["keys"]), tuple(spec["seasons"])
        return cls(spec["time"], keys, unit, size, phase, day, spec["horizon"], seasons, spec["endTogether"])

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    def positions(self, times: Array) -> Array:
        """The number of each time's step. The times must all be known."""
        units = times
        if self.unit == "month":
            units = np.floor(times).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        elif self.unit == "weekday":
            weeks, days = np.divmod(np.floor(times / DAY) - MONDAY, 7)
            units = 5 * weeks + np.minimum(days, 4)
        return np.asarray(np.floor((units - self.phase) / self.size + 0.5), dtype=np.int64)

    def times(self, positions: Array) -> Array:
        units = positions * float(self.size) + self.phase
        if self.unit == "weekday":
            weeks, days = np.divmod(units, 5)
            return np.asarray((7 * weeks + days + MONDAY) * DAY)
        if self.unit != "month":
            return np.asarray(units)
        months = units.astype(np.int64).astype("datetime64[M]")
        first, following = (each.astype("datetime64[D]").astype(np.int64) for each in (months, months + 1))
        return np.asarray(np.minimum(first + self.day - 1, following - 1) * float(DAY))
