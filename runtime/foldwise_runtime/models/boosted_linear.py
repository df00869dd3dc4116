"""Trees on top of a linear model. A line takes few rows to learn and many trees to trace."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression, Ridge

from foldwise_runtime.models.base import FitInput, FitResult
from foldwise_runtime.models.encoding import Scaling, TreeEncoder, scaled
from foldwise_runtime.models.lightgbm import LightGbm
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array

PENALTY, NUMBER_WEIGHT, MOST_STEPS = 5, 0.4, 40


@dataclass(frozen=True)
class Design:
    """The trees' matrix as a linear model takes it: scaled numbers, and a column for each level."""

    trees: TreeEncoder
    scalings: dict[str, Scaling]

    @classmethod
    def fit(cls, trees: TreeEncoder, features: Array) -> "Design":
        columns = zip(trees.names, features.T, strict=True)
        return cls(trees, {name: Scaling.fit(column) for name, column in columns if name not in trees.levels})

    def transform(self, features: Array) -> Any:
        table, rows = dict(zip(self.trees.names, features.T, strict=True)), len(features)
        numbers = NUMBER_WEIGHT * np.array(list(scaled(self.scalings, table))).reshape(len(self.scalings), rows).T
        levels = [
            sparse.csr_matrix((np.ones(rows), table[name].astype(int), np.arange(rows + 1)), (rows, len(known) + 2))
            for name, known in self.trees.levels.items()
        ]
        return sparse.hstack([sparse.csr_matrix(numbers), *levels], format="csr") if levels else numbers


@dataclass(frozen=True)
class Margin:
    design: Design
    # Inputs by outputs.
    weights: Array
    intercepts: Array

    @classmethod
    def fit(cls, given: FitInput) -> "Margin":
        design, train = Design.fit(given.encoder, given.train.features), given.train
        model = LogisticRegression(C=1 / PENALTY, max_iter=MOST_STEPS) if given.classes else Ridge(PENALTY)
        model.fit(design.transform(train.features), train.labels, sample_weight=train.weights)
        return cls(design, model.coef_.T if given.classes > 2 else model.coef_.ravel(), model.intercept_)

    def __call__(self, features: Array) -> Array:
        return np.asarray(self.design.transform(features) @ self.weights + self.intercepts)


@dataclass(frozen=True, kw_only=True)
class BoostedLinear(LightGbm):
    def learn(self, given: FitInput) -> FitResult:
        margin = Margin.fit(given)
        trees = self.boost(given, margin)
        return replace(trees, estimator=(margin, trees.estimator, given.classes))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        margin, booster, classes = estimator
        scores = margin(features) + booster.predict(features, raw_score=True, num_threads=context.threads)
        if classes > 2:
            return np.asarray(special.softmax(scores, axis=1))
        return np.asarray(special.expit(scores) if classes else scores)


MODEL = BoostedLinear
