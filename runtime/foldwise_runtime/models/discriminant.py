"""Linear discriminant analysis: one mean for each class and one covariance for all, in closed form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.models.encoding import DenseEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

# For a column that is constant within every class. The others are scaled to a variance near 1.
LEAST_VARIANCE = 1e-4


@dataclass(frozen=True, kw_only=True)
class Discriminant(Model):
    """scikit-learn's takes no weights, and makes a covariance for each class first."""

    shrinkage: float
    bins: int = 0

    def encoder(self, table: Table, context: Context) -> DenseEncoder:
        return DenseEncoder.fit(table, context.kinds, self.bins)

    def learn(self, given: FitInput) -> FitResult:
        if not given.classes:
            raise ValueError("This model takes a target of classes.")
        rows, codes = given.train.features.astype(np.float64), given.train.labels.astype(int)
        weights = np.ones(len(codes)) if given.train.weights is None else given.train.weights
        totals = np.bincount(codes, weights)
        means = sparse.csr_matrix((weights, (codes, np.arange(len(codes))))) @ rows / totals[:, None]
        rows -= means[codes]
        within = (rows.T * weights) @ rows / totals.sum()
        covariance = (1 - self.shrinkage) * within + np.diag(self.shrinkage * within.diagonal() + LEAST_VARIANCE)
        slopes = np.linalg.solve(covariance, means.T)
        return FitResult((slopes, np.log(totals) - (means.T * slopes).sum(axis=0) / 2))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        slopes, intercepts = estimator
        scores = features.astype(np.float64) @ slopes + intercepts
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


MODEL = Discriminant
