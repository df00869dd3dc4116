"""Fits a network's members side by side, each to the labels on its own, and stops them by the loss of their mean."""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.losses import SMALLEST_LIKELIHOOD
from foldwise_runtime.models.base import Sample
from foldwise_runtime.networks.layers import Mode, Network, Tensor
from foldwise_runtime.networks.optimiser import Optimiser
from foldwise_runtime.tables import Array

# A small table gets smaller batches, for so many steps to an epoch.
FEWEST_STEPS, SMALLEST_BATCH = 16, 16
# So many rows keep a layer's values in the processor's cache.
PREDICTED_ROWS = 512
MOST_VALID_ROWS = 8000
WARM_UP_SHARE, WARM_UP_STEPS = 0.05, 10
# A falling step size lowers the loss late, so only a clear rise ends such a fit.
CLEAR_RISE = 1.02
# In standard deviations of the labels.
HUBER_DELTA = 0.3


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    step_size: float
    decay: float
    # True for a constant step size and a running mean of the weights; false for a step size that falls to 0.
    is_averaged: bool
    is_huber: bool
    classes: int

    def pace(self, step: int, steps: int) -> float:
        if self.is_averaged:
            return min(1, step / WARM_UP_STEPS)
        return min(1, step / (WARM_UP_SHARE * steps)) * (1 - (step - 1) / steps)

    def has_turned(self, losses: list[float]) -> bool:
        best = int(np.argmin(losses)) + 1
        return len(losses) > 1.5 * best + 4 and (self.is_averaged or losses[-1] > CLEAR_RISE * min(losses))


class Masks:
    """Dropout masks are windows on one long row of draws, since drawing each would take as long as the layer does."""

    def __init__(self, xp: Any, seed: int) -> None:
        self.xp, self.random, self.draws = xp, random.Random(seed), dict[tuple[int, float], Tensor]()

    def __call__(self, shape: Any, share: float) -> Tensor:
        size = math.prod(shape)
        if (size, share) not in self.draws:
            is_kept = np.random.default_rng(self.random.getrandbits(32)).random(2 * size + 50_000) > share
            self.draws[size, share] = self.xp.asarray((is_kept / (1 - share)).astype(np.float32))
        start = self.random.randrange(size + 50_000)
        return self.draws[size, share][start : start + size].reshape(shape)


def responses(labels: Array, classes: int) -> Array:
    """Outputs by rows."""
    return np.asarray(labels == np.arange(classes)[:, None] if classes > 2 else labels[None], dtype=np.float32)


def _linked(outputs: Tensor, classes: int, xp: Any) -> Tensor:
    """Numbers as they are, and probabilities for classes."""
    if classes <= 2:
        return 0.5 + 0.5 * xp.tanh(0.5 * outputs) if classes else outputs
    odds = xp.exp(xp.clip(outputs - xp.amax(outputs, axis=1, keepdims=True), -30, 0))
    return odds / odds.sum(axis=1, keepdims=True)


def predicted(network: Network, inputs: Tensor, classes: int, xp: Any = np) -> Array:
    """The mean of the members, as outputs by rows."""
    parts = (inputs[start : start + PREDICTED_ROWS] for start in range(0, len(inputs), PREDICTED_ROWS))
    means = [_linked(network.forward(part, Mode(xp))[0], classes, xp).mean(axis=0) for part in parts]
    return np.asarray(xp.asarray(xp.concatenate(means, axis=1), device="cpu"))


def _loss(predictions: Array, valid: Sample, recipe: Recipe) -> float:
    if recipe.classes:
        chances = predictions if recipe.classes > 2 else np.vstack([1 - predictions, predictions])
        likelihoods = chances[valid.labels.astype(int), np.arange(len(valid.labels))]
        losses = -np.log(np.maximum(likelihoods, SMALLEST_LIKELIHOOD))
    else:
        losses = np.abs(predictions[0] - valid.labels) ** (1 if recipe.is_huber else 2)
    return float(np.average(losses, weights=valid.weights))


def train(network: Network, rows: Sample, valid: Sample | None, recipe: Recipe, seed: int, xp: Any = np) -> int:
    """Leaves the network as it was after its best epoch, and gives that epoch. With no `valid`, it is the last."""
    count, shuffler = len(rows.labels), np.random.default_rng(seed)
    batch = min(count, recipe.batch, max(SMALLEST_BATCH, count // FEWEST_STEPS))
    steps = count // batch
    shares = np.ones(count) if rows.weights is None else rows.weights / rows.weights.mean()
    inputs, wanted = xp.asarray(np.ascontiguousarray(rows.features)), xp.asarray(responses(rows.labels, recipe.classes))
    shares = xp.asarray((shares / batch).astype(np.float32))
    valid = valid and valid.take(np.arange(0, len(valid.labels), -(-len(valid.labels) // MOST_VALID_ROWS)))

    optimiser, mode = Optimiser(network.weights, xp, recipe.step_size, recipe.decay), Mode(xp, Masks(xp, seed))
    # What predicts: the running mean over about an epoch, or else the weights themselves.
    current = xp.asarray(optimiser.values, copy=True) if recipe.is_averaged else optimiser.values

    def learn_from(chosen: Tensor) -> None:
        outputs, backward = network.forward(inputs[chosen], mode)
        errors = _linked(outputs, recipe.classes, xp) - wanted[:, chosen]
        backward((xp.clip(errors, -HUBER_DELTA, HUBER_DELTA) if recipe.is_huber else errors) * shares[chosen])
        optimiser.step(recipe.pace(optimiser.steps + 1, steps * recipe.epochs))
        if recipe.is_averaged:
            current[:] += (optimiser.values - current) * min(1, max(1 / steps, 4 / optimiser.steps))

    def loss_on(sample: Sample) -> float:
        kept = xp.asarray(optimiser.values, copy=True)
        optimiser.values[:] = current
        predictions = predicted(network, xp.asarray(sample.features), recipe.classes, xp)
        optimiser.values[:] = kept
        return _loss(predictions, sample, recipe)

    losses, best, best_epoch = list[float](), current, recipe.epochs
    for epoch in range(1, recipe.epochs + 1):
        for chosen in xp.asarray(shuffler.permutation(count)[: steps * batch]).reshape(steps, batch):
            learn_from(chosen)
        if valid:
            losses.append(loss_on(valid))
            if losses[-1] <= min(losses):
                best, best_epoch = xp.asarray(current, copy=True), epoch
            if recipe.has_turned(losses):
                break
    optimiser.finish(best)
    return best_epoch
