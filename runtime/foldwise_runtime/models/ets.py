"""Exponential smoothing with a damped trend and a season.

A library fits each series' parameters by an optimiser, which takes minutes for a thousand series. Here every series
runs through a grid of parameters at once, and the grid's forecasts are averaged by their Akaike weights.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from foldwise_runtime.forecasting.forecaster import LocalForecaster
from foldwise_runtime.forecasting.seasons import (
    TINY,
    Seasons,
    fading_line,
    fading_mean,
    in_past,
    lengths,
    logged,
    unlogged,
)
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array

LEVEL_RATES = (0.03, 0.12, 0.3, 0.55, 0.8, 1.0)
# The trend's rate as a share of the level's, its damping, and the parameters that it costs.
TRENDS = ((0, 0, 0), (0, 1, 1), (0.05, 0.98, 2), (0.2, 0.9, 2), (0.5, 0.8, 3))
SEASON_RATES = (0.03, 0.2, 0.5)
OPENING_RATE = 0.15


def _grid(is_seasonal: bool) -> Array:
    """Parameters by settings by one."""
    settings = product(LEVEL_RATES, TRENDS, SEASON_RATES if is_seasonal else (0,))
    rows = [
        (level, level * trend, damping, season * (1 - 0.9 * level), cost)
        for level, (trend, damping, cost), season in settings
    ]
    return np.array(rows, dtype=np.float32).T[:, :, None]


def _opening(adjusted: Array) -> tuple[Array, Array, Array]:
    """The level before each series' first step and its slope there, and its slope throughout."""
    count, width = adjusted.shape
    backwards = adjusted[np.arange(count)[:, None], (np.arange(width)[::-1] - lengths(adjusted)[:, None]) % width]
    level, slope = fading_line(backwards, OPENING_RATE)
    return level + slope, -slope, fading_line(adjusted, 0)[1]


def _smooth(past: Array, steps: int, season: int) -> tuple[Array, Array]:
    """Each setting's forecasts (steps by settings by series), and its mean squared error one step ahead."""
    centre = fading_mean(past, 0)[:, None]
    size = np.nanmax(np.abs(past - centre), axis=1, keepdims=True) + TINY
    values, width = (past - centre) / size, past.shape[1]
    pattern = Seasons.of(values, season).pattern(0)
    level_rate, trend_rate, damping, season_rate, _ = _grid(season > 1)
    first, opening, throughout = _opening(values - in_past(pattern, width))
    level = np.repeat(first[None].astype(np.float32), len(damping), axis=0)
    trend = np.where(trend_rate > 0, (opening + throughout) / 2, throughout * damping).astype(np.float32)
    seasonal = np.repeat(pattern.T[:, None].astype(np.float32), len(damping), axis=1)
    errors = np.zeros_like(level)
    is_known = np.ascontiguousarray(~np.isnan(values.T), dtype=np.float32)
    for step, observed in enumerate(np.ascontiguousarray(np.nan_to_num(values.T), dtype=np.float32)):
        known, phase = is_known[step], seasonal[(step - width) % season]
        trend *= 1 - (1 - damping) * known
        level += trend * known
        error = (observed - level - phase) * known
        errors += error * error
        level += level_rate * error
        trend += trend_rate * error
        phase += season_rate * error
    travelled = np.cumsum(damping ** np.arange(1, steps + 1, dtype=np.float32)[:, None, None], axis=0)
    forecasts = level + travelled * trend + seasonal[np.arange(steps) % season]
    return forecasts * size[:, 0] + centre[:, 0], errors / lengths(past) * size[:, 0] ** 2


@dataclass(frozen=True, kw_only=True)
class Ets(LocalForecaster):
    # Akaike weights are too sure of one setting, since what is best one step ahead need not be further on.
    temperature: float
    cycle: int

    def _season(self, layout: Series) -> int:
        return layout.seasons[self.cycle] if self.cycle < len(layout.seasons) else 1

    def reach(self, layout: Series) -> int:
        return max(150, min(12 * self._season(layout), 400), 4 * self._season(layout))

    def extend(self, past: Array, steps: int, layout: Series) -> Array:
        season, counts = self._season(layout), lengths(past)
        logs, is_logged = logged(past)
        plain, plain_errors = _smooth(past, steps, season)
        relative, relative_errors = _smooth(logs, steps, season) if is_logged.any() else (plain, plain_errors)
        # An error in the logarithm is one of this size in the series itself.
        relative_errors = relative_errors * unlogged(2 * fading_mean(logs, 0), is_logged) ** is_logged
        # Growth in proportion soon outruns anything that the past can vouch for.
        relative = unlogged(np.minimum(relative, np.nanmax(logs, axis=1) + np.where(is_logged, 2, np.inf)), is_logged)
        errors, costs = np.vstack([plain_errors, relative_errors]), np.tile(_grid(season > 1)[-1], (2, 1))
        criterion = counts * np.log(errors + 1e-9 * errors.max(axis=0) + TINY**2) + 2 * costs
        weights = np.exp((criterion.min(axis=0) - criterion) / (2 * self.temperature))
        forecasts = np.concatenate([plain, relative], axis=1)
        return np.asarray(np.einsum("hgs,gs->sh", forecasts, weights / weights.sum(axis=0)))


MODEL = Ets
