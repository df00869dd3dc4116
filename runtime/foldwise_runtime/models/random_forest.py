from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.models.encoding import TreeEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table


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
        estimator.n_jobs = context.threads
        predictions: Array = getattr(estimator, "predict_proba", estimator.predict)(features)
        return predictions


MODEL = RandomForest
