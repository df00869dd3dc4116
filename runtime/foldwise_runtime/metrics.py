"""Competition metrics. Each scores one target's submitted values against the truth.

They are written out in NumPy because a threshold search calls them hundreds of times, and
scikit-learn's input checks would cost more than the arithmetic. Tests hold them to scikit-learn.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise_runtime.tables import Array

PROBABILITY_FLOOR = 1e-15


@dataclass(frozen=True)
class Scored:
    truth: Array
    # Class codes, numbers, probabilities (rows by classes, or of the positive class) or ranked class codes.
    predicted: Array
    weights: Array | None = None
    # For MASE. The weights have been divided by these.
    scales: Array | None = None
    # The quantiles that the columns of `predicted` stand for.
    levels: tuple[float, ...] = ()

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def confusion(self) -> Array:
        truth, predicted = self.truth.astype(np.int64), self.predicted.astype(np.int64)
        size = max(2, truth.max() + 1, predicted.max() + 1)
        return np.bincount(truth * size + predicted, self.weights, size * size).reshape(size, size).astype(float)


def accuracy(s: Scored) -> float:
    return s.mean(s.truth == s.predicted)


def balanced_accuracy(s: Scored) -> float:
    table = s.confusion()
    actual = table.sum(axis=1)
    return float(np.mean(table.diagonal()[actual > 0] / actual[actual > 0]))


def f1(s: Scored) -> float:
    table = s.confusion()
    involved = table[1].sum() + table[:, 1].sum()
    return float(2 * table[1, 1] / involved) if involved else 0.0


def f1_macro(s: Scored) -> float:
    table = s.confusion()
    involved = table.sum(axis=0) + table.sum(axis=1)
    return float(np.mean(2 * table.diagonal()[involved > 0] / involved[involved > 0]))


def f1_micro(s: Scored) -> float:
    """With one label for each row, every miss is both a false positive and a false negative."""
    return accuracy(s)


def mcc(s: Scored) -> float:
    table = s.confusion()
    total, actual, called = table.sum(), table.sum(axis=1), table.sum(axis=0)
    spread = (total**2 - actual @ actual) * (total**2 - called @ called)
    return float((table.trace() * total - actual @ called) / np.sqrt(spread)) if spread > 0 else 0.0


def qwk(s: Scored) -> float:
    by_chance = s.mean(s.truth**2) + s.mean(s.predicted**2) - 2 * s.mean(s.truth) * s.mean(s.predicted)
    return 1 - s.mean((s.truth - s.predicted) ** 2) / by_chance if by_chance > 0 else np.nan


def _binary_auc(positive: Array, scores: Array, weights: Array | None) -> float:
    weights = np.ones(len(scores)) if weights is None else weights
    ties = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(ties, weights * positive), np.bincount(ties, weights * ~positive)
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / pairs) if pairs else np.nan


def _against_the_rest(binary: Callable[[Array, Array, Array | None], float], s: Scored) -> float:
    if s.predicted.ndim == 1:
        return binary(s.truth == 1, s.predicted, s.weights)
    present = np.unique(s.truth).astype(int)
    return float(np.mean([binary(s.truth == code, s.predicted[:, code], s.weights) for code in present]))


def auc(s: Scored) -> float:
    """With more than two classes, the mean of each class against the rest."""
    return _against_the_rest(_binary_auc, s)


def _binary_average_precision(positive: Array, scores: Array, weights: Array | None) -> float:
    weights = np.ones(len(scores)) if weights is None else weights
    ties = np.unique(-scores, return_inverse=True)[1]
    hits, called = np.bincount(ties, weights * positive), np.cumsum(np.bincount(ties, weights))
    return float(hits @ (np.cumsum(hits) / np.where(called > 0, called, 1)) / hits.sum()) if hits.sum() else np.nan


def average_precision(s: Scored) -> float:
    """With more than two classes, the mean of each class against the rest."""
    return _against_the_rest(_binary_average_precision, s)


def gini(s: Scored) -> float:
    """Normalised Gini: 2 AUC - 1 for classes, and the same ratio of Lorenz areas for amounts."""
    if s.predicted.ndim > 1:
        return 2 * auc(s) - 1
    weights = np.ones(len(s.truth)) if s.weights is None else s.weights

    def area(order_by: Array) -> float:
        ties = np.unique(order_by, return_inverse=True)[1]
        mass, amount = np.bincount(ties, weights), np.bincount(ties, weights * s.truth)
        return float(amount @ (np.cumsum(mass) - mass / 2 - mass.sum() / 2))

    best = area(s.truth)
    return area(s.predicted) / best if best else np.nan


def likelihoods(truth: Array, probabilities: Array) -> Array:
    """The probability that each row gave to its true class."""
    if probabilities.ndim == 1:
        return np.where(truth == 1, probabilities, 1 - probabilities)
    return np.asarray(probabilities[np.arange(len(truth)), truth.astype(np.int64)])


def logloss(s: Scored) -> float:
    return -s.mean(np.log(np.clip(likelihoods(s.truth, s.predicted), PROBABILITY_FLOOR, 1)))


def brier(s: Scored) -> float:
    """With more than two classes, the squared errors of all their probabilities are added up."""
    if s.predicted.ndim == 1:
        return mse(s)
    return s.mean(((s.predicted - (s.truth[:, None] == np.arange(s.predicted.shape[1]))) ** 2).sum(axis=1))


def map_at_k(s: Scored) -> float:
    hits = s.predicted == s.truth[:, None]
    return s.mean(np.where(hits.any(axis=1), 1 / (hits.argmax(axis=1) + 1), 0))


def mse(s: Scored) -> float:
    return s.mean((s.truth - s.predicted) ** 2)


def rmse(s: Scored) -> float:
    return float(np.sqrt(mse(s)))


def rmsle(s: Scored) -> float:
    return float(np.sqrt(s.mean((np.log1p(s.truth) - np.log1p(s.predicted)) ** 2)))


def mae(s: Scored) -> float:
    return s.mean(np.abs(s.truth - s.predicted))


def mase(s: Scored) -> float:
    if s.scales is None or not s.scales.any():
        return np.nan
    return mae(s) / s.mean(s.scales)


def pinball(s: Scored) -> float:
    errors, levels = s.truth[:, None] - s.predicted, np.array(s.levels)
    return s.mean(np.maximum(levels * errors, (levels - 1) * errors).sum(axis=1))


def winkler(s: Scored) -> float:
    """An interval's width and its penalty for a miss, which is a multiple of its two bounds' pinball losses."""
    return pinball(s) / s.levels[0]


def median_ae(s: Scored) -> float:
    errors = np.abs(s.truth - s.predicted)
    if s.weights is None:
        return float(np.median(errors))
    return float(np.quantile(errors, 0.5, weights=s.weights, method="inverted_cdf"))


def _relative_errors(s: Scored) -> tuple[Array, Array | None]:
    """Rows whose truth is zero have no relative error and are left out, as competitions do."""
    kept = s.truth != 0
    return (s.predicted[kept] - s.truth[kept]) / s.truth[kept], None if s.weights is None else s.weights[kept]


def mape(s: Scored) -> float:
    errors, weights = _relative_errors(s)
    return float(np.average(np.abs(errors), weights=weights)) if len(errors) else np.nan


def rmspe(s: Scored) -> float:
    errors, weights = _relative_errors(s)
    return float(np.sqrt(np.average(errors**2, weights=weights))) if len(errors) else np.nan


def smape(s: Scored) -> float:
    """In percent, from 0 to 200. Zero predicted for zero is no error."""
    size = np.abs(s.truth) + np.abs(s.predicted)
    return 200 * s.mean(np.abs(s.truth - s.predicted) / np.where(size > 0, size, 1))


def r2(s: Scored) -> float:
    spread = s.mean((s.truth - s.mean(s.truth)) ** 2)
    return 1 - mse(s) / spread if spread else np.nan


def pearson(s: Scored) -> float:
    """Predictions that do not vary score 0."""
    if np.ptp(s.truth) == 0:
        return np.nan
    truth, predicted = s.truth - s.mean(s.truth), s.predicted - s.mean(s.predicted)
    spread = np.sqrt(s.mean(truth**2)) * np.sqrt(s.mean(predicted**2))
    return float(s.mean(truth * predicted) / spread) if np.ptp(s.predicted) and spread else 0.0


def spearman(s: Scored) -> float:
    def ranks(values: Array) -> Array:
        ties = np.unique(values, return_inverse=True)[1]
        sizes = np.bincount(ties, s.weights)
        return np.asarray((np.cumsum(sizes) - sizes / 2)[ties])

    return pearson(Scored(ranks(s.truth), ranks(s.predicted), s.weights))


@dataclass(frozen=True)
class Metric:
    score: Callable[[Scored], float]
    higher_is_better: bool


METRICS = {
    **{m.__name__: Metric(m, True) for m in (accuracy, balanced_accuracy, f1, f1_macro, f1_micro, mcc, qwk)},
    **{m.__name__: Metric(m, True) for m in (auc, average_precision, gini, r2, pearson, spearman)},
    **{m.__name__: Metric(m, False) for m in (logloss, brier, mse, rmse, rmsle, mae, median_ae, mape, rmspe, smape)},
    **{m.__name__: Metric(m, False) for m in (mase, pinball, winkler)},
    "map": Metric(map_at_k, True),
}
