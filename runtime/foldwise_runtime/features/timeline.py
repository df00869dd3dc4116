"""Sums over the rows of one key that came strictly before a moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise_runtime.groups import Groups
from foldwise_runtime.tables import Array, Column


@dataclass(frozen=True)
class Timeline:
    """Rows sorted by key and then time, with running totals of their values."""

    # None when all rows form one series.
    groups: Groups | None
    moments: Array
    # Key and moment as one sortable number.
    stamps: Array
    # Values by rows, each with a leading 0: the running sum, and the running weight of those that are known.
    sums: Array
    counts: Array

    @classmethod
    def fit(cls, keys: Sequence[Column], times: Array, values: Array, weights: Array | None = None) -> "Timeline":
        """A row with no time sorts last, so it is nobody's history."""
        groups = Groups.fit(keys) if keys else None
        moments, places = np.unique(np.nan_to_num(times, nan=np.inf), return_inverse=True)
        stamps = (groups.codes(keys) if groups else 0) * (len(moments) + 1) + places
        order = np.argsort(stamps, kind="stable")
        ordered = np.pad(values[:, order], ((0, 0), (1, 0)), constant_values=np.nan)
        counts = ~np.isnan(ordered) * (1 if weights is None else np.pad(weights[order], (1, 0)))
        return cls(groups, moments, stamps[order], np.nancumsum(ordered * counts, axis=1), np.cumsum(counts, axis=1))

    def before(self, keys: Sequence[Column], times: Array, inclusive: bool = False) -> tuple[Array, Array]:
        """For each row, where its key's earlier rows begin and end. A row with no time has none."""
        first = (self.groups.codes(keys) if self.groups else np.zeros(len(times), np.int64)) * (len(self.moments) + 1)
        places = np.searchsorted(self.moments, np.nan_to_num(times, nan=-np.inf), "right" if inclusive else "left")
        return np.searchsorted(self.stamps, first), np.searchsorted(self.stamps, first + places)

    def totals(self, start: Array, end: Array, value: int | slice = slice(None)) -> tuple[Array, Array]:
        return self.sums[value, end] - self.sums[value, start], self.counts[value, end] - self.counts[value, start]

    def moment_at(self, positions: Array) -> Array:
        return np.asarray(
            self.moments[self.stamps[np.clip(positions, 0, len(self.stamps) - 1)] % (len(self.moments) + 1)]
        )
