"""Kernel ridge regression with a Laplace kernel, on columns scaled by how much the fit depends on each.

The scaling is the diagonal form of a recursive feature machine (Radhakrishnan et al., 2024).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import inv, solve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances

from foldwise_runtime.models.base import FitInput, FitResult, Model, blocks
from foldwise_runtime.models.encoding import DenseEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

# The scaling, the penalty and the calibration are learned on this many rows.
PILOT_ROWS = 1000
PENALTIES = (0.001, 0.01, 0.04, 0.15)


def _kernel(rows: Array, centres: Array) -> Array:
    squares = rows @ (-2 * centres.T)
    squares += (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1)
    return np.asarray(np.exp(-np.sqrt(np.maximum(squares, 0, out=squares), out=squares), out=squares))


def _gram(rows: Array) -> Array:
    """In single precision the root would turn rounding into distance between equal rows, and the matrix indefinite."""
    return _kernel(rows.astype(np.float64), rows.astype(np.float64))


def _ridge(gram: Array, responses: Array, penalty: float | Array) -> Array:
    """Uses `gram` up, since a copy may take hundreds of megabytes."""
    gram[np.diag_indices_from(gram)] += penalty
    return np.asarray(solve(gram.T, responses, assume_a="pos", overwrite_a=True, check_finite=False))


def _to_bandwidth(rows: Array, scales: Array, bandwidth: float) -> Array:
    return np.asarray(scales / (bandwidth * (euclidean_distances(rows[:300] * scales).mean() or 1)), dtype=np.float32)


def _relevance(rows: Array, responses: Array, counts: Array) -> Array:
    """The root mean square of the fitted function's slope along each column."""
    gram, distances = _gram(rows), euclidean_distances(rows)
    pull = np.where(distances > 1e-4, gram / np.maximum(distances, 1e-4), 0)
    squares = np.zeros(rows.shape[1])
    for weights in _ridge(gram, responses, PENALTIES[2] / counts).T[:5]:
        weighted = pull * weights
        squares += ((weighted @ rows - weighted.sum(axis=1)[:, None] * rows) ** 2).mean(axis=0)
    return np.asarray(np.sqrt(squares))


def _left_out(gram: Array, responses: Array, penalties: Array) -> Array:
    """What each row would be predicted as by a fit on the others."""
    inverse = inv(gram + np.diag(penalties), assume_a="pos", check_finite=False)
    return np.asarray(responses - inverse @ responses / inverse.diagonal()[:, None])


def _weights(rows: Array, responses: Array, counts: Array, centres: int, penalty: float) -> Array:
    """Exact when every row is a centre, and otherwise the Nystroem approximation."""
    among = _gram(rows[:centres])
    if len(rows) <= centres:
        return _ridge(among, responses, penalty / counts)
    gram, moments = penalty * among, np.zeros((centres, responses.shape[1]))
    for block in blocks(len(rows)):
        roots = np.sqrt(counts[block, None])
        similarity = _kernel(rows[block], rows[:centres]) * roots
        gram += similarity.T @ similarity
        moments += similarity.T @ (responses[block] * roots)
    return _ridge(gram, moments, 1e-5)


@dataclass(frozen=True, kw_only=True)
class Kernel(Model):
    centres: int
    bandwidth: float
    passes: int
    bins: int = 0

    def encoder(self, table: Table, context: Context) -> DenseEncoder:
        return DenseEncoder.fit(table, context.kinds, self.bins)

    def learn(self, given: FitInput) -> FitResult:
        order = np.random.default_rng(given.seed).permutation(len(given.train.labels))
        rows, labels = given.train.features[order], given.train.labels[order]
        codes = np.arange(given.classes == 2, given.classes)
        responses = (labels[:, None] == codes if given.classes else labels[:, None]).astype(np.float64)
        # A row that counts twice as much bears half the penalty.
        counts = np.ones(len(labels)) if given.train.weights is None else given.train.weights[order]
        responses -= np.average(responses, axis=0, weights=counts)

        pilot, known, counted = rows[:PILOT_ROWS], responses[:PILOT_ROWS], counts[:PILOT_ROWS]
        scales = _to_bandwidth(pilot, np.ones(rows.shape[1]), self.bandwidth)
        for _ in range(self.passes):
            scales = _to_bandwidth(pilot, (_relevance(pilot * scales, known, counted) * scales) ** 0.8, self.bandwidth)
        gram = _gram(pilot * scales)
        trials = {penalty: _left_out(gram, known, penalty / counted) for penalty in PENALTIES}
        penalty = min(trials, key=lambda each: float((counted @ (trials[each] - known) ** 2).sum()))

        calibration = None
        if given.classes:
            # One made-up row a class, so that a class too rare for the pilot still gets an output.
            scores = np.vstack([trials[penalty], np.eye(given.classes)[:, codes] / 2 - 0.25])
            classes = np.concatenate([labels[:PILOT_ROWS], np.arange(given.classes)])
            calibration = LogisticRegression(C=10).fit(
                scores, classes, np.concatenate([counted, np.ones(given.classes)])
            )
        rows = rows * scales
        return FitResult(
            (scales, rows[: self.centres], _weights(rows, responses, counts, self.centres, penalty), calibration)
        )

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        scales, centres, weights, calibration = estimator
        # In double precision, so that a row's prediction does not depend on which others come with it.
        rows, centres = (features * scales).astype(np.float64), centres.astype(np.float64)
        scores = np.vstack([_kernel(rows[block], centres) @ weights for block in blocks(len(rows))])
        return np.asarray(scores if calibration is None else calibration.predict_proba(scores))


MODEL = Kernel
