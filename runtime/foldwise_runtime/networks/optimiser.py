"""AdamW, on all of a network's weights as one vector, since a call into NumPy costs more than a small sum does."""

from typing import Any

import numpy as np

from foldwise_runtime.networks.layers import Tensor, Weight
from foldwise_runtime.tables import Array

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.95
# What is never used decays into a range where the processor is a hundred times slower, unless it is set to 0 first.
TINY, STEPS_TO_DECAY = 1e-12, 200


class Optimiser:
    def __init__(self, weights: list[Weight], xp: Any, step_size: float, decay: float) -> None:
        """Makes each weight, and its gradient, a view of the one vector."""

        def joined(parts: list[Array]) -> Tensor:
            return xp.asarray(np.concatenate(parts, axis=None).astype(np.float32))

        self.xp, self.weights, self.steps = xp, weights, 0
        self.values = joined([each.value for each in weights])
        self.step_sizes = joined([np.full(each.value.size, step_size * each.rate) for each in weights])
        self.decays = joined([np.full(each.value.size, step_size * decay * each.decay) for each in weights])
        self.gradients, self.mean, self.squares, self.scratch = (xp.zeros_like(self.values) for _ in range(4))
        start = 0
        for each in weights:
            part, shape = slice(start, start + each.value.size), each.value.shape
            each.value, each.gradient = self.values[part].reshape(shape), self.gradients[part].reshape(shape)
            start = part.stop

    def step(self, pace: float) -> None:
        """`pace` is the share of the step size, and of the decay, that the schedule allows."""
        xp, change = self.xp, self.scratch
        self.steps += 1
        self.mean *= MOMENTUM
        self.mean += self.gradients
        self.squares *= SQUARES_MOMENTUM
        self.squares += xp.multiply(self.gradients, self.gradients, out=change)
        self.squares += 1e-16
        # Both are sums, which this turns into means of the steps so far.
        scale = (1 - MOMENTUM) / (1 - MOMENTUM**self.steps)
        scale /= ((1 - SQUARES_MOMENTUM) / (1 - SQUARES_MOMENTUM**self.steps)) ** 0.5
        xp.divide(self.mean, xp.sqrt(self.squares, out=change), out=change)
        change *= self.step_sizes
        change *= pace * scale
        self.values -= change
        xp.multiply(self.values, self.decays, out=change)
        change *= pace
        self.values -= change
        if self.steps % STEPS_TO_DECAY == 0:
            for vector in (self.values, self.mean):
                vector[abs(vector) < TINY] = 0

    def finish(self, values: Tensor) -> None:
        """Leaves the network with these values, as NumPy arrays of its own."""
        self.values[:] = values
        for each in self.weights:
            each.value, each.gradient = np.asarray(self.xp.asarray(each.value, device="cpu")).copy(), None
