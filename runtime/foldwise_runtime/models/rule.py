"""The simple rules that any forecast should beat."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.forecasting.forecaster import LocalForecaster
from foldwise_runtime.forecasting.seasons import ahead, fading_mean, lengths
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array

DRIFT_STEPS = 200
FEWEST_RECENT = 4


@dataclass(frozen=True, kw_only=True)
class Rule(LocalForecaster):
    rule: str
    # Which of the series' cycles the seasonal naive repeats.
    cycle: int

    def _season(self, layout: Series) -> int:
        return layout.seasons[self.cycle] if self.cycle < len(layout.seasons) else 1

    def reach(self, layout: Series) -> int:
        # Twice, so that a gap can be filled from the season before.
        return max(2 * self._season(layout), layout.horizon, DRIFT_STEPS if self.rule == "drift" else FEWEST_RECENT)

    def extend(self, past: Array, steps: int, layout: Series) -> Array:
        last, season = past[:, -1:], self._season(layout)
        if self.rule == "drift":
            spans = lengths(past)
            slopes = (last[:, 0] - past[np.arange(len(past)), -spans]) / np.maximum(1, spans - 1)
            return np.asarray(last + slopes[:, None] * np.arange(1, steps + 1))
        if self.rule == "seasonal_naive" and past.shape[1] >= season:
            return ahead(np.where(np.isnan(past[:, -season:]), last, past[:, -season:]), steps)
        if self.rule == "recent_mean":
            recent = season * max(1, max(layout.horizon, FEWEST_RECENT) // season)
            return ahead(fading_mean(past[:, -recent:], 0)[:, None], steps)
        return ahead(last, steps)


MODEL = Rule
