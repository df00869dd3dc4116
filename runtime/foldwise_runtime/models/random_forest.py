from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.models.encoding import TreeEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import FEW_ROWS, Array, Table


@dataclass(frozen=True, kw_only=True)
class RandomForest(Model):
    estimators: ClassVar[tuple[Any, Any]] = (RandomForestRegressor, RandomForestClassifier)

    rounds: int
    min_leaf: int
    column_share: float

    def encoder(self, table: Table, context: Context) -> TreeEncoder:
        return TreeEncoder.fit(table, context.kinds, most_levels=10_000, impute=True)

    def learn(self, given: FitInput) -> FitResult:
        forest = self.estimators[given.classes > 0](
            self.rounds,
            min_samples_leaf=self.min_leaf,
            max_features=float(self.column_share),
            random_state=given.seed,
            n_jobs=given.threads,
        )
        return FitResult(forest.fit(given.train.features, given.train.labels, given.train.weights))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        if len(features) <= FEW_ROWS:
            # The forest's own method spends far longer handing out its trees than a few rows take in them.
            means = np.mean([tree.tree_.predict(features) for tree in estimator.estimators_], axis=0)
            return np.asarray(means.reshape(len(features), -1))
        estimator.n_jobs = context.threads
        predictions: Array = getattr(estimator, "predict_proba", estimator.predict)(features)
        return predictions


MODEL = RandomForest
