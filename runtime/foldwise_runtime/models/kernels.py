"""What the kernel families share: ridge regression on the similarity of scaled rows, and its calibration."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import inv, solve
from sklearn.linear_model import LogisticRegression

from foldwise_runtime.models.base import FitInput, FitResult, Model, blocks
from foldwise_runtime.models.encoding import DenseEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

# The penalty and the calibration are learned on this many rows.
PILOT_ROWS = 1000


def distances(rows: Array, centres: Array) -> Array:
    squares = rows @ (-2 * centres.T)
    squares += (rows**2).sum(axis=1)[:, None]
    squares += (centres**2).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def ridge(gram: Array, responses: Array, penalty: float | Array) -> Array:
    """Uses `gram` up, since a copy may take hundreds of megabytes."""
    gram[np.diag_indices_from(gram)] += penalty
    return np.asarray(solve(gram.T, responses, assume_a="pos", overwrite_a=True, check_finite=False))


def _left_out(gram: Array, responses: Array, penalties: Array) -> Array:
    """What each row would be predicted as by a fit on the others."""
    inverse = inv(gram + np.diag(penalties), assume_a="pos", check_finite=False)
    return np.asarray(responses - inverse @ responses / inverse.diagonal()[:, None])


@dataclass(frozen=True, kw_only=True)
class KernelRidge(Model):
    centres: int
    bins: int = 0

    @abstractmethod
    def similarity(self, distance: Array) -> Array:
        """It may use `distance` up."""

    @abstractmethod
    def measure(self, rows: Array, responses: Array, counts: Array) -> tuple[Array, tuple[float, ...]]:
        """A scale for each column, and the penalties to choose from. The rows come in a random order."""

    def encoder(self, table: Table, context: Context) -> DenseEncoder:
        return DenseEncoder.fit(table, context.kinds, self.bins)

    def gram(self, rows: Array) -> Array:
        """In single precision the root would turn rounding into distance between equal rows, and it indefinite."""
        return self.similarity(distances(rows.astype(np.float64), rows.astype(np.float64)))

    def learn(self, given: FitInput) -> FitResult:
        order = np.random.default_rng(given.seed).permutation(len(given.train.labels))
        rows, labels = given.train.features[order], given.train.labels[order]
        codes = np.arange(given.classes == 2, given.classes)
        responses = (labels[:, None] == codes if given.classes else labels[:, None]).astype(np.float64)
        # A row that counts twice as much bears half the penalty.
        counts = np.ones(len(labels)) if given.train.weights is None else given.train.weights[order]
        responses -= np.average(responses, axis=0, weights=counts)

        scales, penalties = self.measure(rows, responses, counts)
        rows = rows * scales
        gram, known, counted = self.gram(rows[:PILOT_ROWS]), responses[:PILOT_ROWS], counts[:PILOT_ROWS]
        trials = {penalty: _left_out(gram, known, penalty / counted) for penalty in penalties}
        penalty = min(trials, key=lambda each: float((counted @ (trials[each] - known) ** 2).sum()))

        calibration = None
        if given.classes:
            # One made-up row a class, so that a class too rare for the pilot still gets an output.
            scores = np.vstack([trials[penalty], np.eye(given.classes)[:, codes] / 2 - 0.25])
            classes = np.concatenate([labels[:PILOT_ROWS], np.arange(given.classes)])
            calibration = LogisticRegression(C=10).fit(
                scores, classes, np.concatenate([counted, np.ones(given.classes)])
            )
        return FitResult((scales, rows[: self.centres], self._weights(rows, responses, counts, penalty), calibration))

    def _weights(self, rows: Array, responses: Array, counts: Array, penalty: float) -> Array:
        """Exact when every row is a centre, and otherwise the Nystroem approximation."""
        centres = rows[: self.centres]
        if len(rows) == len(centres):
            return ridge(self.gram(centres), responses, penalty / counts)
        gram, moments = penalty * self.gram(centres), np.zeros((len(centres), responses.shape[1]))
        for block in blocks(len(rows)):
            roots = np.sqrt(counts[block, None])
            similarity = self.similarity(distances(rows[block], centres)) * roots
            gram += similarity.T @ similarity
            moments += similarity.T @ (responses[block] * roots)
        return ridge(gram, moments, 1e-5)

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        scales, centres, weights, calibration = estimator
        # In double precision, so that a row's prediction does not depend on which others come with it.
        rows, centres = (features * scales).astype(np.float64), centres.astype(np.float64)
        scores = np.vstack([self.similarity(distances(rows[block], centres)) @ weights for block in blocks(len(rows))])
        return np.asarray(scores if calibration is None else calibration.predict_proba(scores))
