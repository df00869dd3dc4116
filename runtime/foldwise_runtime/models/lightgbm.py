from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lightgbm as lgb

from foldwise_runtime.models.base import FitInput, FitResult, Sample
from foldwise_runtime.models.boosting import Booster
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array

# Where classes are separable the loss falls for ever, by amounts that no metric sees.
SMALLEST_GAIN = 1e-6
OBJECTIVES: dict[str, dict[str, Any]] = {
    "l2": {"objective": "l2"},
    "l1": {"objective": "l1"},
    "huber": {"objective": "huber", "alpha": 0.3, "metric": "l1"},
}


@dataclass(frozen=True, kw_only=True)
class LightGbm(Booster):
    leaves: int
    min_leaf: int
    max_bins: int
    extra_trees: bool
    path_smoothing: float = 0
    linear_leaves: bool = False
    split_levels: int | None = None

    def learn(self, given: FitInput) -> FitResult:
        return self.boost(given, lambda features: None)

    def boost(self, given: FitInput, margin: Callable[[Any], Array | None]) -> FitResult:
        """`margin` gives the raw scores that the trees start from; with None, that is the mean label's."""
        params: dict[str, Any] = {
            **self.objective(given.classes),
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf,
            "bagging_fraction": self.row_share,
            "bagging_freq": 1,
            "feature_fraction": self.share_of(given.encoder),
            "lambda_l2": self.l2,
            "max_bin": self.max_bins,
            "extra_trees": self.extra_trees,
            "path_smooth": self.path_smoothing,
            "linear_tree": self.linear_leaves,
            "linear_lambda": 20,
            **({"max_cat_threshold": self.split_levels, "cat_l2": 30} if self.split_levels else {}),
            "min_data_per_group": min(100, max(5, len(given.train.labels) // 200)),
            "seed": given.seed,
            "num_threads": given.threads,
            # Left to choose, LightGBM times both layouts, and a rerun could then differ.
            "force_col_wise": True,
            "verbose": -1,
        }
        train, valid = given.train, given.valid
        categorical = self.native_categories(given.encoder)

        def dataset(sample: Sample, reference: Any = None) -> Any:
            start = margin(sample.features)
            return self.dataset(sample, categorical_feature=categorical, init_score=start, reference=reference)

        data = dataset(train)
        booster = lgb.train(
            params,
            data,
            self.rounds,
            valid_sets=[dataset(valid, data)] if valid else None,
            callbacks=[lgb.early_stopping(self.patience, verbose=False, min_delta=SMALLEST_GAIN)] if valid else None,
        )
        gains = booster.feature_importance("gain")
        importance = dict(zip(given.encoder.names, (gains / (gains.sum() or 1)).tolist(), strict=True))
        return FitResult(booster, booster.best_iteration or self.rounds, importance)

    def dataset(self, sample: Sample, **settings: Any) -> Any:
        return lgb.Dataset(sample.features, sample.labels, weight=sample.weights, **settings)

    def objective(self, classes: int) -> dict[str, Any]:
        if classes > 2:
            return {"objective": "multiclass", "num_class": classes}
        return {"objective": "binary"} if classes else OBJECTIVES[self.loss]

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        predictions: Array = estimator.predict(features, num_threads=context.threads)
        return predictions


MODEL = LightGbm
