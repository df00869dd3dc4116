"""Rows that agree on some columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.tables import Array, Column, is_category, level_codes, positions_in


@dataclass(frozen=True)
class Groups:
    """The distinct combinations of some columns. A missing value is a level of its own."""

    levels: list[Any]
    # The combinations seen after each column. Renumbering as it goes keeps the codes from overflowing.
    combinations: list[Any]

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> "Groups":
        levels = [c.categories if is_category(c) else pd.Index(pd.unique(c[~np.isnan(c)])) for c in columns]
        combinations = []
        codes = np.zeros(len(columns[0]), dtype=np.int64)
        for column, known in zip(columns, levels, strict=True):
            codes, seen = pd.factorize(_extend(codes, column, known))
            combinations.append(pd.Index(seen))
        return cls(levels, combinations)

    @property
    def count(self) -> int:
        return len(self.combinations[-1])

    def codes(self, columns: Sequence[Column]) -> Array:
        """Each row's group, or -1 for a combination that `fit` did not see."""
        codes = np.zeros(len(columns[0]), dtype=np.int64)
        for column, known, seen in zip(columns, self.levels, self.combinations, strict=True):
            codes = positions_in(seen, _extend(codes, column, known))
        return codes


def _extend(codes: Array, column: Column, levels: Any) -> Array:
    if is_category(column):
        own = level_codes(column, levels)
    else:
        positions = positions_in(levels, column)
        own = np.where(np.isnan(column), -1, np.where(positions < 0, -2, positions))
    return np.asarray(codes * (len(levels) + 2) + own + 2)


def group_means(codes: Array, values: Array, count: int) -> Array:
    """The mean of the known values in each group; NaN for a group that has none."""
    known = ~np.isnan(values)
    sizes = np.bincount(codes[known], minlength=count)
    return np.asarray(np.bincount(codes[known], values[known], count) / np.where(sizes > 0, sizes, np.nan))


def per_row(statistic: Array, codes: Array, unseen: float = np.nan) -> Array:
    return np.where(codes < 0, unseen, statistic[codes])
