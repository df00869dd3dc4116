"""Group statistics for rows that were not in the fit.

A row in the fit is one of its own group. So a new row is added to the group that it belongs to, and the new rows of a
group that the fit did not have make up that group between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise_runtime.groups import Groups, group_means, per_row
from foldwise_runtime.tables import Array, Column

# What each standard deviation takes off the count.
DEGREES = {"std": 0, "sample_std": 1}


def within(stat: str, codes: Array, values: Column) -> Array:
    """Each row's statistic among these rows alone."""
    if stat == "size":
        return np.bincount(codes)[codes].astype(float)
    grouped = pd.Series(values).groupby(codes)
    if stat == "distinct":
        found = grouped.transform("nunique", dropna=False)
    elif stat == "rank":
        found = (grouped.rank() - 0.5) / grouped.transform("count")
    elif stat in DEGREES:
        found = grouped.transform("std", ddof=DEGREES[stat])
    else:
        found = grouped.transform(stat)
    return np.asarray(found, dtype=float)


@dataclass(frozen=True)
class Aggregate:
    """What it takes, besides a group's statistic, to add one row to it."""

    stat: str
    # Of each group's known values.
    counts: Array | None = None
    means: Array | None = None
    # The values that each group has.
    pairs: Groups | None = None

    @classmethod
    def fit(cls, stat: str, codes: Array, values: Column) -> "Aggregate":
        if stat in ("size", "min", "max"):
            return cls(stat)
        if stat == "distinct":
            return cls(stat, pairs=Groups.fit([codes.astype(float), values]))
        groups = codes.max() + 1
        means = group_means(codes, values, groups) if stat in DEGREES else None
        return cls(stat, np.bincount(codes[~np.isnan(values)], minlength=groups), means)

    def of_new(self, fitted: Array, codes: Array, keys: Sequence[Column], values: Column) -> Array:
        """`fitted` is each row's statistic as the fit has it, and `codes` its group there, or -1."""
        with np.errstate(all="ignore"):
            found = np.array(self._with_row(fitted, codes, values), dtype=float)
        unseen = np.flatnonzero(codes < 0)
        if len(unseen):
            own = [key[unseen] for key in keys]
            found[unseen] = within(self.stat, Groups.fit(own).codes(own), values[unseen])
        return found

    def _with_row(self, fitted: Array, codes: Array, values: Column) -> Array:
        if self.stat == "size":
            return fitted + 1
        if self.pairs is not None:
            return np.asarray(fitted + (self.pairs.codes([codes.astype(float), values]) < 0))
        if self.counts is None:
            return np.asarray(np.fmin(fitted, values) if self.stat == "min" else np.fmax(fitted, values))
        count, known = per_row(self.counts, codes), np.nan_to_num(fitted)
        if self.means is None:
            joined = (count * known + (0.5 if self.stat == "rank" else values)) / (count + 1)
        else:
            step, degrees = values - np.nan_to_num(per_row(self.means, codes)), DEGREES[self.stat]
            squares = known**2 * np.maximum(count - degrees, 0) + step**2 * count / (count + 1)
            joined = np.sqrt(squares / (count + 1 - degrees))
        return np.where(np.isnan(values), fitted, joined)
