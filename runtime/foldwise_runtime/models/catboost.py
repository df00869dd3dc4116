from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost, Pool

from foldwise_runtime.models.base import FitInput, FitResult
from foldwise_runtime.models.boosting import Booster
from foldwise_runtime.models.encoding import TreeEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import FEW_ROWS, Array, Table

OBJECTIVES: dict[str, dict[str, Any]] = {
    "l2": {"loss_function": "RMSE"},
    "l1": {"loss_function": "MAE"},
    # Beyond delta the loss has no curvature, so a Newton step there would throw a leaf far off.
    "huber": {"loss_function": "Huber:delta=1", "eval_metric": "MAE", "leaf_estimation_method": "Gradient"},
}


def _pool(features: Array, categorical: list[int], threads: int, **labelled: Any) -> Any:
    if len(features) <= FEW_ROWS and not labelled:
        # Building a DataFrame would take many times as long as predicting these.
        cells = features.astype(object)
        cells[:, categorical] = features[:, categorical].astype(np.int32)
        return Pool(cells, cat_features=categorical, thread_count=threads)
    frame = pd.DataFrame(features)
    for position in categorical:
        frame[position] = pd.Categorical(features[:, position].astype(np.int32))
    return Pool(frame, cat_features=categorical, thread_count=threads, **labelled)


@dataclass(frozen=True, kw_only=True)
class CatBoostModel(Booster):
    depth: int
    random_strength: float
    combinations: int
    one_hot: int = 16

    def encoder(self, table: Table, context: Context) -> TreeEncoder:
        # Its ordered target statistics cope with any number of levels.
        return TreeEncoder.fit(table, context.kinds, most_levels=1_000_000)

    def learn(self, given: FitInput) -> FitResult:
        objective = {"loss_function": "MultiClass" if given.classes > 2 else "Logloss"}
        model = CatBoost(
            {
                **(objective if given.classes else OBJECTIVES[self.loss]),
                "iterations": self.rounds,
                "learning_rate": self.learning_rate,
                "depth": self.depth,
                "l2_leaf_reg": self.l2,
                "random_strength": self.random_strength,
                **self._device(given),
                "boosting_type": "Plain",
                "bootstrap_type": "Bernoulli",
                "subsample": self.row_share,
                "one_hot_max_size": self.one_hot,
                "max_ctr_complexity": self.combinations,
                "leaf_estimation_iterations": 1,
                "border_count": 254 if len(given.train.labels) > 5000 else 96,
                "random_seed": given.seed,
                "thread_count": given.threads,
                "allow_writing_files": False,
                "logging_level": "Silent",
            }
        )
        categorical = self.native_categories(given.encoder)
        train, valid = (
            sample and _pool(sample.features, categorical, given.threads, label=sample.labels, weight=sample.weights)
            for sample in (given.train, given.valid)
        )
        model.fit(train, eval_set=valid, early_stopping_rounds=self.patience if given.valid else None)
        return FitResult((model, categorical, given.classes), model.tree_count_)

    def _device(self, given: FitInput) -> dict[str, Any]:
        """On a GPU it cannot sample the columns, nor stop early on an absolute error."""
        if given.gpu_share and (given.classes or self.loss == "l2"):
            return {"task_type": "GPU", "gpu_ram_part": given.gpu_share}
        return {"rsm": self.share_of(given.encoder)}

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        model, categorical, classes = estimator
        kind = "Probability" if classes else "RawFormulaVal"
        pool = _pool(features, categorical, context.threads)
        predictions: Array = model.predict(pool, kind, thread_count=context.threads)
        return predictions


MODEL = CatBoostModel
