"""A Gaussian process with a Matern 3/2 kernel, and a length scale for each column from the marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv

from foldwise_runtime.models.kernels import KernelRidge, distances
from foldwise_runtime.tables import Array

# The likelihood is climbed with Adam, on another batch of rows at each step.
STEPS, BATCH, STEP_SIZE, MOMENTUM, SQUARES_MOMENTUM = 36, 384, 0.16, 0.7, 0.9
# As a share of the signal's variance.
FIRST_NOISE, LEAST_NOISE = 0.37, 3e-4


def _slopes(rows: Array, responses: Array, noises: Array) -> tuple[Array, float]:
    """The log likelihood's, along the logarithms of the columns' scales and of the noise."""
    distance = distances(rows, rows)
    decay = np.exp(-distance)
    inverse = inv(decay * (1 + distance) + np.diag(noises), assume_a="pos", check_finite=False)
    weights = inverse @ responses
    # The signal's variance takes the value that suits the rest.
    pull = weights @ (weights.T / ((weights * responses).sum() / len(rows) or 1)) - inverse
    at_noise = float(pull.diagonal() @ noises) / 2
    pull *= decay
    return ((pull @ rows - pull.sum(axis=1)[:, None] * rows) * rows).sum(axis=0), at_noise


@dataclass(frozen=True, kw_only=True)
class GaussianProcess(KernelRidge):
    l2: float

    def similarity(self, distance: Array) -> Array:
        decay = np.exp(-distance)
        distance += 1
        return np.asarray(np.multiply(distance, decay, out=distance))

    def measure(self, rows: Array, responses: Array, counts: Array) -> tuple[Array, tuple[float, ...]]:
        # The logarithms of each column's own scale, of the scale that they share, and of the noise.
        logs = np.zeros(rows.shape[1] + 2)
        logs[-2:] = np.log([1 / (distances(rows[:BATCH], rows[:BATCH]).mean() or 1), FIRST_NOISE])
        mean, squares, random = np.zeros_like(logs), np.zeros_like(logs), np.random.default_rng(0)
        for step in range(1, STEPS + 1):
            batch = random.choice(len(rows), min(BATCH, len(rows)), replace=False)
            scales, noise = np.exp(logs[:-2] + logs[-2]), np.exp(logs[-1]) + LEAST_NOISE
            at_scales, at_noise = _slopes(rows[batch] * scales, responses[batch], noise / counts[batch])
            slopes = len(rows) / len(batch) * np.concatenate([at_scales, [at_scales.sum(), at_noise]])
            slopes[:-2] -= self.l2 * logs[:-2]
            mean += (1 - MOMENTUM) * (slopes - mean)
            squares += (1 - SQUARES_MOMENTUM) * (slopes**2 - squares)
            direction = mean / (1 - MOMENTUM**step) / (np.sqrt(squares / (1 - SQUARES_MOMENTUM**step)) + 1e-8)
            logs += STEP_SIZE * min(1, 2 * (1 - (step - 1) / STEPS)) * direction
        return np.exp(logs[:-2] + logs[-2]).astype(np.float32), (float(np.exp(logs[-1])) + LEAST_NOISE,)


MODEL = GaussianProcess
