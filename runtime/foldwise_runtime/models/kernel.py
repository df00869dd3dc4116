"""Kernel ridge regression with a Laplace kernel, on columns scaled by how much the fit depends on each.

The scaling is the diagonal form of a recursive feature machine (Radhakrishnan et al., 2024).
"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from foldwise_runtime.models.kernels import PILOT_ROWS, KernelRidge, ridge
from foldwise_runtime.tables import Array

PENALTIES = (0.001, 0.01, 0.04, 0.15)


@dataclass(frozen=True, kw_only=True)
class Kernel(KernelRidge):
    bandwidth: float
    passes: int

    def similarity(self, distance: Array) -> Array:
        return np.asarray(np.exp(np.negative(distance, out=distance), out=distance))

    def measure(self, rows: Array, responses: Array, counts: Array) -> tuple[Array, tuple[float, ...]]:
        pilot, known, counted = rows[:PILOT_ROWS], responses[:PILOT_ROWS], counts[:PILOT_ROWS]
        scales = self._to_bandwidth(pilot, np.ones(rows.shape[1]))
        for _ in range(self.passes):
            scales = self._to_bandwidth(pilot, (self._relevance(pilot * scales, known, counted) * scales) ** 0.8)
        return scales, PENALTIES

    def _to_bandwidth(self, rows: Array, scales: Array) -> Array:
        usual = euclidean_distances(rows[:300] * scales).mean() or 1
        return np.asarray(scales / (self.bandwidth * usual), dtype=np.float32)

    def _relevance(self, rows: Array, responses: Array, counts: Array) -> Array:
        """The root mean square of the fitted function's slope along each column."""
        gram, distances = self.gram(rows), euclidean_distances(rows)
        pull = np.where(distances > 1e-4, gram / np.maximum(distances, 1e-4), 0)
        squares = np.zeros(rows.shape[1])
        for weights in ridge(gram, responses, PENALTIES[2] / counts).T[:5]:
            weighted = pull * weights
            squares += ((weighted @ rows - weighted.sum(axis=1)[:, None] * rows) ** 2).mean(axis=0)
        return np.asarray(np.sqrt(squares))


MODEL = Kernel
