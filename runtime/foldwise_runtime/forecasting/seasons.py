"""Gaps, trends and seasonal patterns of many series at once."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.tables import Array

TINY = 1e-12


def lengths(values: Array) -> Array:
    """The steps from each series' first value to its end."""
    return np.asarray(values.shape[1] - np.isnan(values).argmin(axis=1))


def filled(values: Array, season: int) -> Array:
    """A gap takes the value of a season before, or else the last one. The time before a series began stays NaN."""
    is_gap = np.isnan(values) & (np.arange(values.shape[1]) > values.shape[1] - lengths(values)[:, None])
    result = values.copy()
    for step in np.flatnonzero(is_gap.any(axis=0)):
        rows = np.flatnonzero(is_gap[:, step])
        earlier = result[rows, step - (season if step >= season else 1)]
        result[rows, step] = np.where(np.isnan(earlier), result[rows, step - 1], earlier)
    return result


def fading_mean(values: Array, rate: float) -> Array:
    """Over the last axis, with each step counting `rate` less than the next. NaN where nothing is known."""
    weights, known = (1 - rate) ** np.arange(values.shape[-1])[::-1], ~np.isnan(values)
    total = known @ weights
    return np.asarray(np.where(known, values, 0) @ weights / np.where(total > 0, total, np.nan))


def fading_line(values: Array, rate: float) -> tuple[Array, Array]:
    """The last level, and the slope, of a line fitted with the weights of `fading_mean`."""
    steps = np.arange(1.0 - values.shape[1], 1)
    powers = (1 - rate) ** -steps[:, None] * steps[:, None] ** [0, 1, 2]
    known = ~np.isnan(values)
    (total, first, second), (level, product) = (known @ powers).T, (np.where(known, values, 0) @ powers[:, :2]).T
    centre, level = first / total, level / total
    slope = (product / total - centre * level) / (second / total - centre**2 + 1e-6)
    return level - slope * centre, slope


def changes(values: Array, lag: int) -> Array:
    return np.asarray(values[:, lag:] - values[:, :-lag])


def _trend(values: Array, season: int) -> Array:
    """The centred mean of a season, carried on in a line to both ends. NaN for a series of under a season."""
    count, width = values.shape
    totals = np.pad(np.cumsum(np.nan_to_num(values), axis=1), ((0, 0), (1, 0)))
    # Column j is the mean of the season that begins at step j.
    means, last = changes(totals, season) / season, width - season
    first, rows = np.minimum(width - lengths(values), last)[:, None], np.arange(count)[:, None]
    reach = np.minimum(last - first, season)
    opening = (means[rows, first + reach] - means[rows, first]) / season
    closing = (means[:, -1:] - means[rows, last - reach]) / season
    places = np.arange(width) - (season - 1) / 2
    inside = np.clip(places, first, last)
    middle = (means[rows, np.floor(inside).astype(int)] + means[rows, np.ceil(inside).astype(int)]) / 2
    trend = middle + (places - inside) * np.where(places < inside, opening, closing)
    return np.where(lengths(values)[:, None] >= season, trend, np.nan)


@dataclass(frozen=True)
class Seasons:
    """A classical additive decomposition. In a pattern, column 0 is the step after the series' end."""

    # Series by phases by seasons, the latest last.
    deviations: Array
    # From 0 to 1: how much of the mean pattern is more than noise.
    strength: Array

    @classmethod
    def of(cls, values: Array, season: int) -> "Seasons":
        """`values` have no gaps."""
        count, width = values.shape
        if season == 1 or width < season:
            return cls(np.zeros((count, season, 1)), np.zeros(count))
        padded = np.pad(values - _trend(values, season), ((0, 0), (-width % season, 0)), constant_values=np.nan)
        deviations = np.ascontiguousarray(padded.reshape(count, -1, season).transpose(0, 2, 1))
        means, known = np.nan_to_num(fading_mean(deviations, 0)), (~np.isnan(deviations)).sum(axis=(1, 2))
        noise = np.nansum((deviations - means[:, :, None]) ** 2, axis=(1, 2)) / np.maximum(known - season, 1)
        ratio = means.var(axis=1, ddof=1) * known / season / (noise + TINY)
        # What noise alone would reach now and then is taken off too.
        strength = np.clip(1 - (1 + np.sqrt(2 / (season - 1))) / (ratio + TINY), 0, 1)
        return cls(deviations, np.where(known > 1.25 * season, strength, 0))

    def pattern(self, rate: float) -> Array:
        """With each season counting `rate` less than the next."""
        means = np.nan_to_num(fading_mean(self.deviations, rate))
        return np.asarray((means - means.mean(axis=1, keepdims=True)) * self.strength[:, None])


def in_past(pattern: Array, width: int) -> Array:
    return np.asarray(pattern[:, np.arange(-width, 0) % pattern.shape[1]])


def ahead(pattern: Array, steps: int) -> Array:
    return np.asarray(pattern[:, np.arange(steps) % pattern.shape[1]])


def logged(values: Array) -> tuple[Array, Array]:
    """The logarithm of each series that stays well above 0, the others as they are, and which ones those are."""
    is_logged = np.nanmin(values, axis=1) > 0.02 * np.abs(fading_mean(values, 0))
    return np.where(is_logged[:, None], np.log(np.maximum(values, TINY)), values), is_logged


def unlogged(values: Array, is_logged: Array) -> Array:
    return np.where(is_logged, np.exp(np.minimum(values, 200)), values)
