"""What the network families share: embeddings, a factor for each input, and dense layers."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.networks import layers
from foldwise_runtime.networks.inputs import NetworkEncoder
from foldwise_runtime.networks.layers import Layer, Network, Weight
from foldwise_runtime.networks.training import Recipe, predicted, responses, train
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

# The outputs of a number's embedding, and of a category's.
CURVES, DIMENSIONS = 3, 8
WAVES = 8
# Shares of the step size. A dense layer's is one over the root of its inputs, as in RealMLP.
BIAS_RATE, BINS_RATE, WAVES_RATE = 0.1, 0.05, 0.1

Random = np.random.Generator


def _linear(random: Random, members: int, inputs: int, spread: float, biases: Array) -> layers.Linear:
    """`biases` is members by outputs."""
    weights = random.normal(0, spread / inputs**0.5, (members, biases.shape[1], inputs))
    return layers.Linear(Weight(weights, rate=inputs**-0.5), Weight(biases[..., None], BIAS_RATE, decay=0))


@dataclass(frozen=True, kw_only=True)
class NetworkModel(Model):
    # Whether the members have one set of layers between them, and differ only in their input factors and their heads.
    is_shared: ClassVar[bool]
    # The spread of the first layer's and the categories' first weights.
    first_spread: ClassVar[float]

    rounds: int
    members: int
    width: int
    depth: int
    batch: int
    step: float
    l2: float
    dropout: float
    input_dropout: float
    selection: float
    embedding: str
    bins: int
    most_values: int
    is_averaged: bool
    loss: str
    frequency: float = 0.2

    def encoder(self, table: Table, context: Context) -> NetworkEncoder:
        return NetworkEncoder.fit(table, context.kinds, self.bins, self.most_values)

    def learn(self, given: FitInput) -> FitResult:
        is_huber = self.loss == "huber" and not given.classes
        recipe = Recipe(self.rounds, self.batch, self.step, self.l2, self.is_averaged, is_huber, given.classes)
        network = self.network(given)
        if given.gpu_share:
            torch = import_module("torch")
            with torch.device("cuda"):
                epoch = train(network, given.train, given.valid, recipe, given.seed, torch)
        else:
            epoch = train(network, given.train, given.valid, recipe, given.seed)
        return FitResult((network, given.classes), epoch)

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        network, classes = estimator
        # In double precision, so that a row's prediction does not depend on which others come with it.
        predictions = predicted(network, features.astype(np.float64), classes)
        return np.asarray(predictions[0] if len(predictions) == 1 else predictions.T)

    def network(self, given: FitInput) -> Network:
        random, copies = np.random.default_rng(given.seed), 1 if self.is_shared else self.members
        numbers, counts = len(given.encoder.knots), given.encoder.level_counts
        plain = slice(numbers + len(counts), given.train.features.shape[1])
        embeddings: list[tuple[Layer, slice]] = []
        if numbers:
            embeddings.append(self._for_numbers(random, copies, numbers, plain))
        if counts:
            vectors = Weight(random.normal(0, self.first_spread, (copies, DIMENSIONS, sum(counts))))
            embeddings.append(
                (layers.Lookup(vectors, np.cumsum([0, *counts[:-1]]).tolist()), slice(numbers, plain.start))
            )

        inputs = CURVES * numbers + DIMENSIONS * len(counts) + plain.stop - plain.start
        factors = random.normal(size=(self.members, inputs, 1)) if self.is_shared else np.ones((copies, inputs, 1))
        stack: list[Layer] = [layers.Scale(Weight(factors, rate=self.selection))]
        stack += [layers.Dropout(self.input_dropout)] if self.input_dropout else []
        for index in range(self.depth):
            biases = random.normal(0, 0.3, (copies, self.width))
            stack += [_linear(random, copies, inputs, 1.5 if index else self.first_spread, biases), layers.Activation()]
            stack += [layers.Dropout(self.dropout)] if self.dropout else []
            inputs = self.width
        stack.append(_linear(random, self.members, inputs, 0.3, np.tile(_prior(given), (self.members, 1))))
        return Network(embeddings, plain, stack)

    def _for_numbers(self, random: Random, copies: int, numbers: int, plain: slice) -> tuple[Layer, slice]:
        if self.embedding == "bins":
            rises = Weight(random.normal(0, 0.05, (copies, numbers, CURVES, self.bins)), BINS_RATE)
            return layers.PiecewiseLinear(rises), slice(0, numbers)
        shape = (copies, numbers, WAVES)
        waves = 2 * np.pi * np.stack([random.normal(0, self.frequency, shape), random.random(shape)], axis=-1)
        mixtures = random.uniform(-1, 1, (copies, numbers, CURVES, WAVES)) / WAVES**0.5
        layer = layers.Periodic(
            Weight(waves, 2 * np.pi * WAVES_RATE, WAVES_RATE), Weight(mixtures, WAVES_RATE, WAVES_RATE)
        )
        return layer, slice(plain.start, plain.start + numbers)


def _prior(given: FitInput) -> Array:
    """The outputs that predict the mean label."""
    means = np.average(responses(given.train.labels, given.classes), axis=1, weights=given.train.weights)
    if given.classes == 2:
        return np.asarray(np.log(means / (1 - means)))
    return np.asarray(np.log(means) if given.classes else means)
