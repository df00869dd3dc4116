"""Every column as a field of levels, for models that learn a vector for each level."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from foldwise_runtime.models.base import FitInput
from foldwise_runtime.models.encoding import common_levels
from foldwise_runtime.tables import Array, Table, is_category, is_number, level_codes

BINS = 10
MOST_LEVELS = 500_000


@dataclass(frozen=True)
class FieldEncoder:
    """Level 0 is for unseen values and level 1 for missing ones. Numbers are cut at their quantiles."""

    levels: dict[str, Any]
    edges: dict[str, Array]

    @classmethod
    def fit(cls, table: Table) -> "FieldEncoder":
        levels = {name: common_levels(column, MOST_LEVELS, 1) for name, column in table.items() if is_category(column)}
        known = {name: column[~np.isnan(column)] for name, column in table.items() if is_number(column)}
        cuts = np.linspace(0, 1, BINS + 1)[1:-1]
        return cls(
            levels, {name: np.unique(np.quantile(v, cuts, method="lower")) for name, v in known.items() if len(v)}
        )

    @property
    def sizes(self) -> list[int]:
        return [len(levels) + 2 for levels in self.levels.values()] + [len(edges) + 3 for edges in self.edges.values()]

    def transform(self, table: Table) -> Array:
        codes = [level_codes(table[name], levels) for name, levels in self.levels.items()]
        codes += [np.where(np.isnan(table[n]), -1, np.searchsorted(edges, table[n])) for n, edges in self.edges.items()]
        return np.asarray(np.array(codes).T + 2)


@dataclass(frozen=True)
class Link:
    """Turns scores that are only an order into predictions that can be blended with others."""

    slope: float
    intercept: float
    is_probability: bool

    @classmethod
    def fit(cls, scores: Array, given: FitInput) -> "Link":
        if given.classes > 2:
            raise ValueError("This model takes a binary or a numeric target.")
        labels, weights = given.train.labels, given.train.weights
        if not given.classes:
            slope, intercept = (
                np.polyfit(scores, labels, 1, w=None if weights is None else np.sqrt(weights))
                if scores.std()
                else (0, 0)
            )
            return cls(slope, intercept, False)
        model = LogisticRegression().fit(scores[:, None], labels, weights)
        return cls(model.coef_[0, 0], model.intercept_[0], True)

    def __call__(self, scores: Array) -> Array:
        values = self.slope * scores + self.intercept
        return np.asarray(expit(values) if self.is_probability else values)
