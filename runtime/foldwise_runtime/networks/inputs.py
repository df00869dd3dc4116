"""A table as a network takes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.models.encoding import Scaling, common_levels, knots_of, scaled
from foldwise_runtime.tables import Array, Table, is_number, level_codes, row_count

# A category with more levels than this gets a learned vector for each, in place of a column.
MOST_ONE_HOT = 12
MOST_LEVELS = 2000
# The first so many numbers are embedded, which are the table's own before any that were made from them.
MOST_EMBEDDED = 64


@dataclass(frozen=True)
class NetworkEncoder:
    """Its matrix holds the places of the embedded numbers, the codes of the large categories, then the plain inputs.

    The plain inputs begin with the embedded numbers, scaled.
    """

    scalings: dict[str, Scaling]
    # The quantiles of each embedded number. A value's place among them runs from 0 to 1.
    knots: dict[str, Array]
    # The values of a number that has so few that each also gets a column.
    values: dict[str, Array]
    one_hot: dict[str, Any]
    embedded: dict[str, Any]

    @classmethod
    def fit(cls, table: Table, kinds: dict[str, str], bins: int, most_values: int) -> "NetworkEncoder":
        knots = {name: knots_of(column, bins) for name, column in table.items() if is_number(column)}
        curved = [name for name, found in knots.items() if len(found) > 2][:MOST_EMBEDDED]
        numbers = [*curved, *(name for name in knots if name not in curved)]
        distinct = {name: np.unique(table[name][~np.isnan(table[name])]) for name in curved if most_values}
        levels = {name: common_levels(table[name], MOST_LEVELS, 2) for name in table if kinds[name] == "category"}
        return cls(
            {name: Scaling.fit(table[name]) for name in numbers},
            {name: knots[name] for name in curved},
            {name: found for name, found in distinct.items() if len(found) <= most_values},
            {name: found for name, found in levels.items() if len(found) <= MOST_ONE_HOT},
            {name: found for name, found in levels.items() if len(found) > MOST_ONE_HOT},
        )

    @property
    def level_counts(self) -> list[int]:
        """With one for rare levels and one for gaps."""
        return [len(levels) + 2 for levels in self.embedded.values()]

    def transform(self, table: Table) -> Array:
        columns = [self._places(name, table[name]) for name in self.knots]
        columns += [level_codes(table[name], levels) + 2 for name, levels in self.embedded.items()]
        columns += [column.astype(np.float32) for column in scaled(self.scalings, table)]
        columns += [np.isnan(table[name]) for name, scaling in self.scalings.items() if scaling.has_gaps]
        for name, values in self.values.items():
            columns += list(table[name] == values[:, None])
        for name, levels in self.one_hot.items():
            columns += list(level_codes(table[name], levels) == np.arange(len(levels))[:, None])
        return np.array(columns or [np.zeros(row_count(table))], dtype=np.float32).T

    def _places(self, name: str, values: Array) -> Array:
        known, knots = np.where(np.isnan(values), self.scalings[name].fill, values), self.knots[name]
        return np.asarray(np.interp(known, knots, np.arange(len(knots)) / (len(knots) - 1)), dtype=np.float32)
