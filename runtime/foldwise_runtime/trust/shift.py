"""How a column of new rows differs from the one that a model was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.tables import Array, Column, is_category, level_codes, thinned

# Of the new rows.
MOSTLY = 0.5
# Validation rows may differ from their own training rows too, and the score then allows for that much.
LEAST_EXCESS = 0.3
OTHER_SCALE = 4.0
# Even a few rows matter when they lie this many ranges away, as a code for "not known" does.
FAR_RANGES = 10
NOTABLE = 0.05
# A scale is judged by the size that this share of the values stay within.
SIZE_QUANTILE = 0.9
FEWEST_FOR_SCALE = 20
MOST_ROWS = 50_000


@dataclass(frozen=True)
class Difference:
    """Shares of the new rows, and how many times larger their values are."""

    missing: float
    unseen: float = 0.0
    outside: float = 0.0
    ratio: float = 1.0
    far: float = 0.0


@dataclass(frozen=True)
class Reference:
    """A column as a model met it."""

    # Of a category; None for a number.
    levels: Any = None
    # The least and the greatest number, and those that all but a few lie between.
    extent: tuple[float, float] | None = None
    bulk: tuple[float, float] = (-np.inf, np.inf)
    sizes: Array | None = None

    @classmethod
    def of(cls, column: Column) -> "Reference":
        if is_category(column):
            return cls(column.categories[np.bincount(column.codes.astype(np.int64) + 1)[1:].nonzero()[0]])
        known = column[~np.isnan(column)]
        if len(known) == 0:
            return cls()
        sample = thinned(known, MOST_ROWS)
        low, high = np.quantile(sample, [0.005, 0.995])
        return cls(None, (known.min(), known.max()), (low, high), _sizes(sample))

    def difference(self, column: Column) -> Difference:
        if self.levels is not None:
            codes = level_codes(column, self.levels)
            return Difference(float(np.mean(codes == -1)), float(np.mean(codes == -2)))
        values = column[~np.isnan(column)]
        missing = 1 - len(values) / len(column)
        if self.extent is None or len(values) == 0:
            return Difference(missing)
        sizes, (least, most), (low, high) = _sizes(values), self.extent, self.bulk
        ratios = [1.0] if sizes is None or self.sizes is None else sizes / self.sizes
        ratio = min(ratios, key=lambda each: abs(np.log(each)))
        far = np.mean(np.maximum(least - values, values - most) > FAR_RANGES * ((most - least) or np.inf))
        return Difference(missing, 0, float(np.mean((values < low) | (values > high))), float(ratio), float(far))


def _sizes(values: Array) -> Array | None:
    """A column that is mostly 0 shows its scale in the rest."""
    sizes = np.abs(values[values != 0])
    return np.asarray(np.quantile(sizes, [0.5, SIZE_QUANTILE])) if len(sizes) >= FEWEST_FOR_SCALE else None


def difference(column: Column, fitted: Array, new: Array) -> Difference:
    return Reference.of(column[fitted]).difference(column[new])


def find_shift(in_test: Difference, in_folds: list[Difference], is_later: bool) -> tuple[str, float] | None:
    """The way in which test is unlike anything that validation met, with its size."""

    def stands_out(field: str) -> bool:
        share, usual = getattr(in_test, field), max(getattr(fold, field) for fold in in_folds)
        return bool(share > MOSTLY and share > usual + LEAST_EXCESS)

    for field in ("missing", "unseen"):
        if stands_out(field):
            return field, getattr(in_test, field)
    usual_drift = max(abs(np.log(fold.ratio)) for fold in in_folds)
    if abs(np.log(in_test.ratio)) > np.log(OTHER_SCALE) + usual_drift:
        return "scale", in_test.ratio
    if in_test.far > NOTABLE + max(fold.far for fold in in_folds):
        return "outside", in_test.outside
    # In a later period, whatever has a trend leaves its old range by a little.
    if stands_out("outside") and (not is_later or abs(np.log(in_test.ratio)) > np.log(1.5) + usual_drift):
        return "outside", in_test.outside
    return None
