"""Tables to matrices. Fitted with the model, so that they never see validation rows."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from foldwise_runtime.tables import Array, Column, Table, is_category, is_number, level_codes, row_count

LARGEST = 1e30
# The first so many numbers are binned, which are the table's own before any that were made from them.
MOST_BINNED = 24


def common_levels(column: Column, most: int, min_count: int) -> Any:
    counts = np.bincount(column.codes.astype(np.int64) + 1, minlength=len(column.categories) + 1)[1:]
    order = np.argsort(-counts, kind="stable")[:most]
    return column.categories[order[counts[order] >= min_count]]


def _median(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else 0.0


def _offset(values: Array) -> float:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return float(low) if high - low < 1e-4 * abs(low) < LARGEST else 0.0


@dataclass(frozen=True)
class TreeEncoder:
    """One float column each. Categories are numbered from the commonest, after 0 for rare and 1 for missing."""

    names: list[str]
    levels: dict[str, Any]
    fill: dict[str, float]
    # What is taken off the numbers that lie too close together, for their size, to differ in single precision.
    offsets: tuple[tuple[str, float], ...] = ()

    @classmethod
    def fit(cls, table: Table, kinds: dict[str, str], *, most_levels: int, impute: bool = False) -> "TreeEncoder":
        names = [name for name in table if kinds[name] not in ("text", "sparse")]
        levels = {name: common_levels(table[name], most_levels, 2) for name in names if is_category(table[name])}
        fill = {name: _median(table[name]) for name in names if impute and name not in levels}
        offsets = ((name, _offset(table[name])) for name in names if name not in levels)
        return cls(names, levels, fill, tuple((name, offset) for name, offset in offsets if offset))

    @property
    def categorical(self) -> list[int]:
        return [position for position, name in enumerate(self.names) if name in self.levels]

    def transform(self, table: Table) -> Array:
        matrix = np.empty((row_count(table), len(self.names)), dtype=np.float32, order="F")
        offsets = dict(self.offsets)
        for position, name in enumerate(self.names):
            if name in self.levels:
                matrix[:, position] = level_codes(table[name], self.levels[name]) + 2
            else:
                values = np.clip(table[name], -LARGEST, LARGEST)
                values = np.nan_to_num(values, nan=self.fill[name]) if name in self.fill else values
                matrix[:, position] = values - offsets[name] if name in offsets else values
        return matrix


@dataclass(frozen=True)
class Scaling:
    """Fills gaps, tames a long tail, standardises, and clips softly."""

    fill: float
    # The unit of the logarithm, or None for a column with no long tail.
    tail: float | None
    mean: float
    std: float
    has_gaps: bool

    @classmethod
    def fit(cls, values: Array) -> "Scaling":
        fill, gaps = _median(values), np.isnan(values)
        known = np.clip(np.where(gaps, fill, values), -LARGEST, LARGEST).astype(np.float64)
        skew = np.mean(((known - known.mean()) / (known.std() or 1)) ** 3)
        tail = None
        if skew > 1 and known.min() >= 0:
            tail = float(np.quantile(known[known > 0], 0.1))
            known = np.log1p(known / tail)
        return cls(fill, tail, float(known.mean()), float(known.std()) or 1.0, bool(gaps.mean() > 0.005))

    def transform(self, values: Array) -> Array:
        known = np.clip(np.where(np.isnan(values), self.fill, values), -LARGEST, LARGEST).astype(np.float64)
        if self.tail:
            known = np.log1p(np.maximum(known, 0) / self.tail)
        standard = (known - self.mean) / self.std
        return np.asarray(standard / np.sqrt(1 + (standard / 6) ** 2))


@dataclass(frozen=True)
class ScaledEncoder:
    """For models that add inputs up: scaled numbers, gap flags, one-hot categories and any n-gram bags."""

    scalings: dict[str, Scaling]
    levels: dict[str, Any]
    bags: list[str]
    # The size of a number relative to a one-hot column or an n-gram, which sets its share of the penalty.
    number_weight: float
    # The peaks of each binned number's bins.
    knots: tuple[tuple[str, Array], ...] = ()

    @classmethod
    def fit(
        cls, table: Table, kinds: dict[str, str], *, most_levels: int, bags: bool, bins: int, number_weight: float = 1
    ) -> "ScaledEncoder":
        numbers = [name for name, column in table.items() if is_number(column)]
        knots = ((name, knots_of(table[name], bins)) for name in (numbers if bins else []))
        return cls(
            {name: Scaling.fit(table[name]) for name in numbers},
            {name: common_levels(table[name], most_levels, 2) for name in table if kinds[name] == "category"},
            [name for name in table if bags and kinds[name] == "sparse"],
            number_weight,
            tuple(islice(((name, peaks) for name, peaks in knots if len(peaks) > 2), MOST_BINNED)),
        )

    def transform(self, table: Table) -> Any:
        """A CSR matrix, or a dense one when that is no larger."""
        rows = row_count(table)
        gappy = [name for name, scaling in self.scalings.items() if scaling.has_gaps]
        dense = np.empty((rows, len(self.scalings) + len(gappy)), dtype=np.float32, order="F")
        for position, (name, scaling) in enumerate(self.scalings.items()):
            dense[:, position] = scaling.transform(table[name]) * self.number_weight
        for position, name in enumerate(gappy, len(self.scalings)):
            dense[:, position] = np.isnan(table[name])
        wide = [_one_hot(level_codes(table[name], levels), len(levels)) for name, levels in self.levels.items()]
        wide += [_soft_bins(table[name], peaks) for name, peaks in self.knots]
        wide += [table[name] for name in self.bags]
        if not self.bags and sum(block.shape[1] for block in wide) <= max(400, 3 * dense.shape[1]):
            return np.hstack([dense, *(block.toarray() for block in wide)])
        return sparse.hstack([sparse.csr_matrix(dense), *wide], format="csr", dtype=np.float32)


@dataclass(frozen=True)
class DenseEncoder:
    """For models that measure distances or multiply matrices: as `ScaledEncoder`, with only the common levels."""

    scaled: ScaledEncoder

    @classmethod
    def fit(cls, table: Table, kinds: dict[str, str], bins: int) -> "DenseEncoder":
        return cls(ScaledEncoder.fit(table, kinds, most_levels=24, bags=False, bins=bins))

    def transform(self, table: Table) -> Array:
        matrix = self.scaled.transform(table)
        return np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _one_hot(codes: Array, levels: int) -> Any:
    ones = np.ones(len(codes), dtype=np.float32)
    return sparse.csr_matrix((ones, codes + 2, np.arange(len(codes) + 1)), shape=(len(codes), levels + 2))


def knots_of(values: Array, bins: int) -> Array:
    """Every value where there are few, and otherwise quantiles."""
    known = values[np.isfinite(values)]
    distinct, shares = np.unique(known), np.linspace(0, 1, bins + 1)
    if len(distinct) <= 1.5 * bins + 1:
        return distinct
    knots = np.unique(np.quantile(known, shares))
    # Where most rows hold one value, the quantiles would leave the others in a single bin.
    return knots if len(knots) >= bins / 2 else np.union1d(knots, np.quantile(distinct, shares))


def _soft_bins(values: Array, knots: Array) -> Any:
    """A row is shared between the two knots around it, so a weighted sum can follow any curve. A gap is in neither."""
    is_known = ~np.isnan(values)
    place = np.interp(np.where(is_known, values, knots[0]), knots, np.arange(len(knots)))
    below = np.minimum(place.astype(np.int64), len(knots) - 2)
    shares = (np.column_stack([1 - (place - below), place - below]) * is_known[:, None]).astype(np.float32)
    positions = np.column_stack([below, below + 1]).ravel()
    return sparse.csr_matrix((shares.ravel(), positions, 2 * np.arange(len(values) + 1)), (len(values), len(knots)))
