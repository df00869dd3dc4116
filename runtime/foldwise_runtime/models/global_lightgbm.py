from dataclasses import dataclass

import numpy as np

from foldwise_runtime.forecasting.global_model import GlobalForecaster
from foldwise_runtime.models.lightgbm import LightGbm


@dataclass(frozen=True, kw_only=True)
class GlobalLightGbm(GlobalForecaster):
    rounds: int
    learning_rate: float
    leaves: int
    column_share: float
    extra_trees: bool

    def learner(self, samples: int, is_absolute: bool) -> LightGbm:
        return LightGbm(
            seed=self.seed,
            rounds=self.rounds,
            learning_rate=self.learning_rate,
            loss="huber" if is_absolute else "l2",
            row_share=0.7,
            column_share=self.column_share,
            l2=10,
            categories="native",
            # The samples of one window are much alike, so there is less to learn from than their number says.
            leaves=int(np.clip(np.sqrt(samples) / 4, min(4, self.leaves), self.leaves)),
            min_leaf=int(np.clip(np.sqrt(samples) / 3, 5, 200)),
            max_bins=63,
            extra_trees=self.extra_trees,
            split_levels=4,
        )


MODEL = GlobalLightGbm
