"""Tables to matrices. Fitted with the model, so that they never see validation rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

import numpy as np
from scipy import sparse

from foldwise_runtime.tables import Array, Column, Table, is_category, is_number, level_codes, row_count

LARGEST = 1e30
# The first so many numbers are binned, which are the table's own before any that were made from them.
MOST_BINNED = 24
CELLS_AT_ONCE = 20_000

# Columns that are mostly 0: rows by the positions of the other cells, their values, and the number of columns.
Block = tuple[Array, Array, int]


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
                values = np.maximum(np.minimum(table[name], LARGEST), -LARGEST)
                values = np.where(np.isnan(values), self.fill[name], values) if name in self.fill else values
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


def scaled(scalings: dict[str, Scaling], table: Table) -> Iterator[Array]:
    """Each column under its scaling. Short ones go many at a time, since NumPy's calls then cost more than the sums."""
    names, width = list(scalings), max(1, CELLS_AT_ONCE // max(1, row_count(table)))
    for start in range(0, len(names), width):
        own = [(scalings[name], table[name]) for name in names[start : start + width]]
        fill, tail, mean, std = np.array([(s.fill, s.tail or 0, s.mean, s.std) for s, _ in own]).T[:, :, None]
        values = np.array([column for _, column in own], dtype=np.float64)
        known, has_tail = np.clip(np.where(np.isnan(values), fill, values), -LARGEST, LARGEST), tail[:, 0] > 0
        known[has_tail] = np.log1p(np.maximum(known[has_tail], 0) / tail[has_tail])
        standard = (known - mean) / std
        yield from standard / np.sqrt(1 + (standard / 6) ** 2)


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

    def transform(self, table: Table, is_dense: bool = False) -> Any:
        """A CSR matrix, or a dense one when that is asked for or is no larger."""
        rows = row_count(table)
        gappy = [name for name, scaling in self.scalings.items() if scaling.has_gaps]
        dense = np.empty((rows, len(self.scalings) + len(gappy)), dtype=np.float32, order="F")
        for position, column in enumerate(scaled(self.scalings, table)):
            dense[:, position] = column * self.number_weight
        for position, name in enumerate(gappy, len(self.scalings)):
            dense[:, position] = np.isnan(table[name])
        ones = np.ones((rows, 1), dtype=np.float32)
        blocks = [
            (level_codes(table[name], each)[:, None] + 2, ones, len(each) + 2) for name, each in self.levels.items()
        ]
        blocks += [_soft_bins(table[name], peaks) for name, peaks in self.knots]
        wide = _side_by_side(blocks, rows)
        if not self.bags and (is_dense or wide.shape[1] <= max(400, 3 * dense.shape[1])):
            return np.hstack([dense, wide.toarray()])
        bags = [table[name] for name in self.bags]
        return sparse.hstack([sparse.csr_matrix(dense), wide, *bags], format="csr", dtype=np.float32)


@dataclass(frozen=True)
class DenseEncoder:
    """For models that measure distances or multiply matrices: as `ScaledEncoder`, with only the common levels."""

    scaled: ScaledEncoder

    @classmethod
    def fit(cls, table: Table, kinds: dict[str, str], bins: int) -> "DenseEncoder":
        return cls(ScaledEncoder.fit(table, kinds, most_levels=24, bags=False, bins=bins))

    def transform(self, table: Table) -> Array:
        return np.ascontiguousarray(self.scaled.transform(table, is_dense=True))


def _side_by_side(blocks: list[Block], rows: int) -> Any:
    if not blocks:
        return sparse.csr_matrix((rows, 0), dtype=np.float32)
    starts = list(accumulate((width for _, _, width in blocks), initial=0))
    positions = np.hstack([(own + start).astype(np.int32) for (own, _, _), start in zip(blocks, starts, strict=False)])
    values, ends = np.hstack([values for _, values, _ in blocks]), positions.shape[1] * np.arange(rows + 1)
    return sparse.csr_matrix((values.ravel(), positions.ravel(), ends), (rows, starts[-1]))


def knots_of(values: Array, bins: int) -> Array:
    """Every value where there are few, and otherwise quantiles."""
    known = values[np.isfinite(values)]
    distinct, shares = np.unique(known), np.linspace(0, 1, bins + 1)
    if len(distinct) <= 1.5 * bins + 1:
        return distinct
    knots = np.unique(np.quantile(known, shares))
    # Where most rows hold one value, the quantiles would leave the others in a single bin.
    return knots if len(knots) >= bins / 2 else np.union1d(knots, np.quantile(distinct, shares))


def _soft_bins(values: Array, knots: Array) -> Block:
    """A row is shared between the two knots around it, so a weighted sum can follow any curve. A gap is in neither."""
    is_known = ~np.isnan(values)
    place = np.interp(np.where(is_known, values, knots[0]), knots, np.arange(len(knots)))
    below = np.minimum(place.astype(np.int64), len(knots) - 2)
    shares = np.array([1 - (place - below), place - below], dtype=np.float32) * is_known
    return below[:, None] + [0, 1], shares.T, len(knots)
