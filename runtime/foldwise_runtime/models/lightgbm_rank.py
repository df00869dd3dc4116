from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise_runtime.groups import group_means
from foldwise_runtime.models.base import FitInput, FitResult, Sample
from foldwise_runtime.models.lightgbm import LightGbm
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array

# LightGBM's own limits.
MOST_GRADES = 31
LONGEST_QUERY = 10_000
# Training rows are fitted too well to show how much a score says about a new row.
SHRINKAGE = 0.7


def _queries(sample: Sample) -> Array:
    if sample.queries is None:
        raise ValueError("This model needs a ranking task.")
    return np.asarray(np.unique(sample.queries, return_inverse=True)[1])


@dataclass(frozen=True, kw_only=True)
class LambdaRank(LightGbm):
    """Its scores mean nothing between queries, so they are only scaled to the label's, for blending."""

    def objective(self, classes: int) -> dict[str, Any]:
        gains = list(range(MOST_GRADES))
        return {"objective": "lambdarank", "metric": "ndcg", "eval_at": [10], "label_gain": gains}

    def dataset(self, sample: Sample, **settings: Any) -> Any:
        queries = _queries(sample)
        values, grades = np.unique(sample.labels, return_inverse=True)
        graded = replace(sample, labels=grades * min(MOST_GRADES, len(values)) // len(values))
        sizes = [
            min(LONGEST_QUERY, size - start) for size in np.bincount(queries) for start in range(0, size, LONGEST_QUERY)
        ]
        return super().dataset(graded.take(np.argsort(queries, kind="stable")), group=sizes, **settings)

    def learn(self, given: FitInput) -> FitResult:
        result, train = super().learn(given), given.train
        queries = _queries(train)
        scores = result.estimator.predict(train.features, num_threads=given.threads)
        within = scores - group_means(queries, scores, queries.max() + 1)[queries]
        weighted = within if train.weights is None else within * train.weights
        centred = train.labels - np.average(train.labels, weights=train.weights)
        slope = SHRINKAGE * max(0.0, weighted @ centred) / (weighted @ within or 1)
        line = (slope, np.average(train.labels - slope * scores, weights=train.weights), given.classes > 0)
        return replace(result, estimator=(result.estimator, line))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        booster, (slope, intercept, is_probability) = estimator
        values = slope * super().predict(booster, features, context) + intercept
        # Squeezed, not clipped, which would tie the best rows.
        return np.asarray(0.5 + np.tanh(2 * values - 1) / 2 if is_probability else values)


MODEL = LambdaRank
