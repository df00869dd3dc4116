from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.validation import has_fit_parameter

from foldwise_runtime.losses import SMALLEST_LIKELIHOOD
from foldwise_runtime.models.base import FitInput, FitResult, Model, Sample, blocks
from foldwise_runtime.models.encoding import DenseEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

# The share of the epochs done by each phase's end, and its share of the step size. Ending on small steps is worth
# more than stopping early.
PHASES = {0.6: 1.0, 0.85: 0.25, 1.0: 0.04}
# At full pace the validation loss jumps about, so it is read as the mean of this many epochs.
SMOOTHED_EPOCHS = 3
CLEAR_RISE = 1.02


def schedule(rounds: int) -> list[tuple[int, float]]:
    """Each phase's epochs and pace. They add up to `rounds` exactly, which timing a model by a few epochs relies on."""
    lengths = np.diff([0, *(round(end * rounds) for end in PHASES)])
    return [(int(epochs), pace) for epochs, pace in zip(lengths, PHASES.values(), strict=True) if epochs]


def has_turned(losses: list[float]) -> bool:
    means = np.convolve(losses, np.ones(SMOOTHED_EPOCHS), "valid")
    return len(losses) > SMOOTHED_EPOCHS and bool(means[-1] > CLEAR_RISE * means.min())


@dataclass(frozen=True, kw_only=True)
class Mlp(Model):
    rounds: int
    width: int
    depth: int
    step: float
    l2: float
    bins: int = 0
    stops_early: bool = False

    def encoder(self, table: Table, context: Context) -> DenseEncoder:
        return DenseEncoder.fit(table, context.kinds, self.bins)

    def learn(self, given: FitInput) -> FitResult:
        train = given.train
        batch = int(np.clip(len(train.labels) // 30, min(32, len(train.labels)), 256))
        network = (MLPClassifier if given.classes else MLPRegressor)(
            hidden_layer_sizes=(self.width,) * self.depth,
            # scikit-learn divides the penalty by the batch's size; this makes it a prior that more rows outweigh.
            alpha=self.l2 * batch / len(train.labels),
            batch_size=batch,
            beta_2=0.95,
            n_iter_no_change=self.rounds + 1,
            warm_start=True,
            random_state=np.random.RandomState(given.seed),
        )
        rounds, phases = self.rounds, schedule(self.rounds)
        if self.stops_early and given.valid:
            best = self._run_to_best(network, given, given.valid, phases[0][0])
            rounds = int(np.ceil(best / min(PHASES))) if best else rounds
            phases = schedule(rounds)[1:]
        for phase in phases:
            self._run(network, given, *phase)
        return FitResult(_weights(network, given), rounds if self.stops_early else None)

    def _run(self, network: Any, given: FitInput, epochs: int, pace: float) -> None:
        train = given.train
        labels = train.labels if given.classes else train.labels.astype(np.float32)
        network.set_params(max_iter=epochs, learning_rate_init=self.step * pace)
        if has_fit_parameter(network, "sample_weight"):
            network.fit(train.features, labels, sample_weight=train.weights)
        else:
            # Before scikit-learn 1.7, as on Kaggle, the weights can only say how often a row is drawn.
            rows = _drawn(train.weights, given.seed)
            network.fit(train.features[rows], labels[rows])
        _drop_denormals(network.coefs_)

    def _run_to_best(self, network: Any, given: FitInput, valid: Sample, epochs: int) -> int | None:
        """Runs at full pace. A network that begins to learn the rows by heart goes back to the epoch returned."""
        losses: list[float] = []
        for epoch in range(1, epochs + 1):
            self._run(network, given, 1, 1)
            losses.append(self._loss(_weights(network, given), valid))
            best = int(np.argmin(losses)) + 1
            if best == epoch:
                kept = deepcopy(_weights(network, given))
            elif epoch >= 2 * best and has_turned(losses):
                network.coefs_, network.intercepts_, _ = kept
                return best
        return None

    def _loss(self, estimator: Any, sample: Sample) -> float:
        outputs = self._outputs(estimator, sample.features)
        if not estimator[2]:
            return float(np.average((outputs[:, 0] - sample.labels) ** 2, weights=sample.weights))
        likelihoods = outputs[np.arange(len(outputs)), sample.labels.astype(int)]
        return float(np.average(-np.log(np.maximum(likelihoods, SMALLEST_LIKELIHOOD)), weights=sample.weights))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        return self._outputs(estimator, features)

    def _outputs(self, estimator: Any, features: Array) -> Array:
        return np.vstack([self._forward(estimator, features[block]) for block in blocks(len(features))])

    def _forward(self, estimator: Any, features: Array) -> Array:
        weights, biases, classes = estimator
        values = features.astype(np.float64)
        for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            values = (np.maximum(values, 0) if layer else values) @ weight + bias
        if classes == 2:
            values = np.hstack([np.zeros_like(values), values])
        if classes:
            values = np.exp(values - values.max(axis=1, keepdims=True))
            values /= values.sum(axis=1, keepdims=True)
        return np.asarray(values)


def _drawn(weights: Array | None, seed: int) -> Array | slice:
    if weights is None:
        return slice(None)
    return np.random.default_rng(seed).choice(len(weights), len(weights), p=weights / weights.sum())


def _weights(network: Any, given: FitInput) -> Any:
    return network.coefs_, network.intercepts_, given.classes


def _drop_denormals(weights: list[Array]) -> None:
    """The weights of dead units decay into a range where the processor is a hundred times slower."""
    for weight in weights:
        weight[np.abs(weight) < 1e-12] = 0


MODEL = Mlp
