from dataclasses import dataclass
from typing import Any

import xgboost as xgb

from foldwise_runtime.models.base import FitInput, FitResult, Sample
from foldwise_runtime.models.boosting import Booster
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array

OBJECTIVES: dict[str, dict[str, Any]] = {
    "l2": {"objective": "reg:squarederror"},
    "l1": {"objective": "reg:absoluteerror"},
    "huber": {"objective": "reg:pseudohubererror", "eval_metric": "mae", "base_score": 0},
}


@dataclass(frozen=True, kw_only=True)
class XgBoost(Booster):
    depth: int
    min_child_weight: float

    def learn(self, given: FitInput) -> FitResult:
        params: dict[str, Any] = {
            **self._objective(given.classes),
            "eta": self.learning_rate,
            "max_depth": self.depth,
            "min_child_weight": self.min_child_weight,
            "subsample": self.row_share,
            "colsample_bytree": self.share_of(given.encoder),
            "lambda": self.l2,
            "max_cat_to_onehot": 8,
            "seed": given.seed,
            "nthread": given.threads,
            "device": "cuda" if given.gpu_share else "cpu",
            "verbosity": 0,
        }
        categorical = set(self.native_categories(given.encoder))
        types = ["c" if position in categorical else "q" for position in range(len(given.encoder.names))]

        def matrix(sample: Sample) -> Any:
            settings: dict[str, Any] = {"feature_types": types, "enable_categorical": True, "nthread": given.threads}
            return xgb.DMatrix(sample.features, sample.labels, weight=sample.weights, **settings)

        booster = xgb.train(
            params,
            matrix(given.train),
            self.rounds,
            evals=[(matrix(given.valid), "valid")] if given.valid else None,
            early_stopping_rounds=self.patience if given.valid else None,
            verbose_eval=False,
        )
        rounds = booster.best_iteration + 1 if given.valid else self.rounds
        # The saved model must predict where there is no GPU.
        booster.set_param("device", "cpu")
        return FitResult(booster[:rounds], rounds)

    def _objective(self, classes: int) -> dict[str, Any]:
        if classes > 2:
            return {"objective": "multi:softprob", "num_class": classes}
        return {"objective": "binary:logistic"} if classes else OBJECTIVES[self.loss]

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        estimator.set_param("nthread", context.threads)
        predictions: Array = estimator.inplace_predict(features)
        return predictions


MODEL = XgBoost
