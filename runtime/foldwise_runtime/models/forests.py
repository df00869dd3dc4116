from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

from foldwise_runtime.models.base import Learned, Lesson, Model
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

    def learn(self, lesson: Lesson) -> Learned:
        forest = self.estimators[lesson.classes > 0](
            self.rounds,
            min_samples_leaf=self.min_leaf,
            max_features=float(self.column_share),
            random_state=lesson.seed,
            n_jobs=lesson.threads,
        )
        return Learned(forest.fit(lesson.train.features, lesson.train.labels, lesson.train.weights))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        estimator.n_jobs = context.threads
        predictions: Array = getattr(estimator, "predict_proba", estimator.predict)(features)
        return predictions


@dataclass(frozen=True, kw_only=True)
class ExtraTrees(RandomForest):
    estimators: ClassVar[tuple[Any, Any]] = (ExtraTreesRegressor, ExtraTreesClassifier)
