"""A cheap test of whether a column knows something that a model does not."""

from collections.abc import Iterable

import numpy as np

from foldwise_runtime.tables import Array, Column, is_category

BINS = 12


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12))


def explained(residuals: Array, columns: Iterable[Column], weights: Array | None = None) -> list[float]:
    """For each column, the F statistic of the residuals over its bins. It is about 1 for noise."""
    # Clipping skewed residuals moves their mean, which any column at all would then seem to explain.
    weighted = residuals if weights is None else residuals * weights[:, None]
    residuals = _standardised(np.clip(_standardised(weighted), -3, 3))
    gains = []
    for column in columns:
        if is_category(column):
            bins = column.codes.astype(np.int64) + 1
        else:
            bins = np.searchsorted(np.sort(column)[:: max(1, len(column) // BINS)], column)
        sizes = np.bincount(bins)
        between = sum((np.bincount(bins, each) ** 2 / np.maximum(sizes, 1)).sum() for each in residuals.T)
        gains.append(float(between / residuals.shape[1] / max(1, np.count_nonzero(sizes) - 1)))
    return gains
