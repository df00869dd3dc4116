"""How a column of new rows differs from the one that a model was fitted on."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.tables import Array, Column, is_category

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


@dataclass(frozen=True)
class Difference:
    """Shares of the new rows, and how many times larger their values are."""

    missing: float
    unseen: float = 0.0
    outside: float = 0.0
    ratio: float = 1.0
    far: float = 0.0


def difference(column: Column, fitted: Array, new: Array) -> Difference:
    if is_category(column):
        seen, codes = column.codes[fitted], column.codes[new]
        return Difference(float(np.mean(codes < 0)), float(np.mean((codes >= 0) & ~np.isin(codes, seen))))
    known, values = (each[~np.isnan(each)] for each in (column[fitted], column[new]))
    missing = 1 - len(values) / len(new)
    if len(known) == 0 or len(values) == 0:
        return Difference(missing)
    low, high = np.quantile(known, [0.005, 0.995])
    # A column that is mostly 0 shows its scale in the rest.
    sizes = [np.abs(each[each != 0]) for each in (known, values)]
    is_measurable = min(len(each) for each in sizes) >= FEWEST_FOR_SCALE
    ratios = (
        np.quantile(sizes[1], [0.5, SIZE_QUANTILE]) / np.quantile(sizes[0], [0.5, SIZE_QUANTILE])
        if is_measurable
        else [1.0]
    )
    ratio = min(ratios, key=lambda each: abs(np.log(each)))
    beyond = np.maximum(known.min() - values, values - known.max())
    far = np.mean(beyond > FAR_RANGES * (np.ptp(known) or np.inf))
    return Difference(missing, 0, float(np.mean((values < low) | (values > high))), float(ratio), float(far))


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
