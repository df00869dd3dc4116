"""Demand that is mostly 0, by the method of Teunter, Syntetos and Babai (2011)."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.forecasting.forecaster import LocalForecaster
from foldwise_runtime.forecasting.seasons import ahead, fading_mean
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array

REACH = 200


@dataclass(frozen=True, kw_only=True)
class Intermittent(LocalForecaster):
    """The chance of any demand in a step, times its size when there is some."""

    rate: float
    # For an absolute error, under which 0 is the best answer wherever it is the likelier.
    median: bool

    def reach(self, layout: Series) -> int:
        return REACH

    def extend(self, past: Array, steps: int, layout: Series) -> Array:
        chance = fading_mean(np.where(np.isnan(past), np.nan, past != 0), self.rate)
        size = np.nan_to_num(fading_mean(np.where(past != 0, past, np.nan), self.rate / 2))
        return ahead((chance * size * (chance > 0.5 if self.median else 1))[:, None], steps)


MODEL = Intermittent
