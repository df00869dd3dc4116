"""The Theta method (Assimakopoulos and Nikolopoulos, 2000): smoothing with half the trend, on adjusted series."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.forecasting.forecaster import LocalForecaster
from foldwise_runtime.forecasting.seasons import TINY, Seasons, ahead, fading_line, in_past, logged, unlogged
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array

RATES = np.array([0.03, 0.07, 0.12, 0.2, 0.3, 0.4, 0.55, 0.7, 0.85, 1.0])[:, None]


@dataclass(frozen=True, kw_only=True)
class Theta(LocalForecaster):
    trend_share: float
    season_rate: float

    def reach(self, layout: Series) -> int:
        return max(150, 8 * layout.season)

    def extend(self, past: Array, steps: int, layout: Series) -> Array:
        # The seasons of a positive series grow with it, though its trend is a straight line.
        logs, is_logged = logged(past)
        pattern = Seasons.of(logs, layout.season).pattern(self.season_rate)
        adjusted = unlogged(logs - in_past(pattern, past.shape[1]), is_logged[:, None])
        drift = self.trend_share * fading_line(adjusted, 0)[1]

        (levels, errors), seen = np.zeros((2, len(RATES), len(past))), np.zeros(len(past))
        for values in adjusted.T:
            seen = seen + ~np.isnan(values)
            error = np.nan_to_num(values - levels - drift)
            errors += error**2 * (seen > 1)
            # The first values are averaged, so that a slow rate does not hang on the very first.
            levels += (drift + np.maximum(RATES, 1 / np.maximum(seen, 1)) * error) * (seen > 0)
        weights = ((errors.min(axis=0) + TINY) / (errors + TINY)) ** (seen / 2)
        line = np.average(levels, axis=0, weights=weights)[:, None] + drift[:, None] * np.arange(1, steps + 1)
        seasonal = ahead(pattern, steps)
        return np.where(is_logged[:, None], line * unlogged(seasonal, is_logged[:, None]), line + seasonal)


MODEL = Theta
