"""A cheap test of whether a column knows something that a model does not."""

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtrc

from foldwise_runtime.tables import Array, Column, is_category

BINS = 12
# Of the columns that pass, about this share may do so by luck.
FALSE_DISCOVERIES = 0.1


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12))


def explained(residuals: Array, columns: Iterable[Column], weights: Array | None = None) -> list[float]:
    """For each column, the F statistic of the residuals over its bins, or 0 where luck would explain that.

    The rows that screen a feature go on to score it, so one that passed by luck would flatter the score.
    """
    # Clipping skewed residuals moves their mean, which any column at all would then seem to explain.
    weighted = residuals if weights is None else residuals * weights[:, None]
    residuals = _standardised(np.clip(_standardised(weighted), -3, 3))
    gains, degrees = [], []
    for column in columns:
        if is_category(column):
            bins = column.codes.astype(np.int64) + 1
        else:
            bins = np.searchsorted(np.sort(column)[:: max(1, len(column) // BINS)], column)
        sizes = np.bincount(bins)
        between = sum((np.bincount(bins, each) ** 2 / np.maximum(sizes, 1)).sum() for each in residuals.T)
        degrees.append(max(1, np.count_nonzero(sizes) - 1))
        gains.append(float(between / residuals.shape[1] / degrees[-1]))
    # Outputs that move together count as fewer.
    covariance = residuals.T @ residuals
    free = np.array(degrees) * max(1, np.trace(covariance) ** 2 / ((covariance**2).sum() or 1))
    passed = _discoveries(chdtrc(free, free * gains))
    return [gain if has_passed else 0.0 for gain, has_passed in zip(gains, passed, strict=True)]


def _discoveries(chances: Array) -> Array:
    """Benjamini and Hochberg's procedure."""
    ordered = np.sort(chances)
    passing = ordered[ordered <= FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(ordered)]
    return np.asarray(chances <= passing.max(initial=-1))
