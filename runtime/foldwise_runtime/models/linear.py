from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.models.encoding import ScaledEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

MOST_STEPS = 150


@dataclass(frozen=True, kw_only=True)
class Linear(Model):
    """Ridge or logistic regression."""

    l2: float
    number_weight: float
    bins: int = 0

    def encoder(self, table: Table, context: Context) -> ScaledEncoder:
        return ScaledEncoder.fit(
            table, context.kinds, most_levels=50_000, bags=True, bins=self.bins, number_weight=self.number_weight
        )

    def learn(self, given: FitInput) -> FitResult:
        model = (
            LogisticRegression(C=1 / self.l2, max_iter=MOST_STEPS)
            if given.classes
            else Ridge(self.l2, max_iter=MOST_STEPS)
        )
        features = given.train.features if given.classes else given.train.features.astype(np.float64)
        return FitResult(model.fit(features, given.train.labels, sample_weight=given.train.weights))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        predictions: Array = getattr(estimator, "predict_proba", estimator.predict)(features)
        return predictions


MODEL = Linear
