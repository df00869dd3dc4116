"""DeepFM (Guo et al., 2017). It needs PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from foldwise_runtime.models.base import FitInput, FitResult, Model, Sample
from foldwise_runtime.models.fields import FieldEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

BATCH = 1024
PATIENCE = 3

# Plain tensors by name, so that a fitted state holds no class of ours.
Weights = dict[str, Any]


def _forward(weights: Weights, levels: Any, training: bool = False) -> Any:
    """Rows by heads."""
    vectors = functional.embedding(levels, weights["vectors"])
    pairs = (vectors.sum(1) ** 2 - (vectors**2).sum(1)) / 2
    hidden = functional.dropout(torch.relu(vectors.flatten(1) @ weights["hidden"]), 0.2, training)
    biases = functional.embedding(levels, weights["biases"]).sum(1)
    return biases + pairs.sum(1, keepdim=True) + hidden @ weights["heads"] + weights["intercepts"]


@dataclass(frozen=True, kw_only=True)
class DeepFm(Model):
    rounds: int
    factors: int
    width: int
    l2: float

    def encoder(self, table: Table, context: Context) -> FieldEncoder:
        return FieldEncoder.fit(table)

    def side_loss(self, predicted: Any, outcomes: Any) -> Any:
        return 0

    def side_labels(self, train: Sample) -> Array:
        return np.zeros((len(train.labels), 0))

    def learn(self, given: FitInput) -> FitResult:
        if given.classes > 2:
            raise ValueError("This model takes a binary or a numeric target.")
        torch.set_num_threads(given.threads)
        torch.manual_seed(given.seed)
        train, valid, sizes = given.train, given.valid, given.encoder.sizes
        offsets = np.cumsum([0, *sizes[:-1]])
        levels = torch.as_tensor(train.features + offsets)
        labels, sides = (torch.as_tensor(v, dtype=torch.float32) for v in (train.labels, self.side_labels(train)))
        row_weights = (
            torch.ones(len(labels)) if train.weights is None else torch.tensor(train.weights / train.weights.mean())
        )
        weights = self._initial(sizes, heads=1 + sides.shape[1])
        optimiser = torch.optim.Adam(weights.values(), lr=0.005)
        loss = functional.binary_cross_entropy_with_logits if given.classes else functional.mse_loss

        best, best_error, best_epoch = weights, np.inf, self.rounds
        for epoch in range(1, self.rounds + 1):
            for rows in torch.randperm(len(labels)).split(BATCH):
                predicted = _forward(weights, levels[rows], training=True)
                penalty = self.l2 / len(labels) * (4 * (weights["vectors"] ** 2).sum() + (weights["biases"] ** 2).sum())
                error = (loss(predicted[:, 0], labels[rows], reduction="none") * row_weights[rows]).mean()
                optimiser.zero_grad()
                (error + self.side_loss(predicted[:, 1:], sides[rows]) + penalty).backward()
                optimiser.step()
            if valid:
                with torch.no_grad():
                    predicted = _forward(weights, torch.as_tensor(valid.features + offsets))[:, 0]
                error = float(loss(predicted, torch.as_tensor(valid.labels, dtype=torch.float32)))
                if error < best_error:
                    best, best_error, best_epoch = {n: w.detach().clone() for n, w in weights.items()}, error, epoch
                elif epoch - best_epoch >= PATIENCE:
                    break
        arrays = {name: weight.detach().numpy() for name, weight in best.items()}
        return FitResult((arrays, offsets, given.classes), best_epoch)

    def _initial(self, sizes: list[int], heads: int) -> Weights:
        inputs = len(sizes) * self.factors
        weights = {
            "vectors": 0.02 * torch.randn(sum(sizes), self.factors),
            "biases": torch.zeros(sum(sizes), heads),
            "hidden": torch.randn(inputs, self.width) / inputs**0.5,
            "heads": torch.randn(self.width, heads) / self.width**0.5,
            "intercepts": torch.zeros(heads),
        }
        return {name: weight.requires_grad_() for name, weight in weights.items()}

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        arrays, offsets, classes = estimator
        weights = {name: torch.tensor(array, dtype=torch.float64) for name, array in arrays.items()}
        scores = torch.cat([_forward(weights, rows)[:, 0] for rows in torch.as_tensor(features + offsets).split(2**16)])
        return np.asarray((torch.sigmoid(scores) if classes else scores).numpy())


MODEL = DeepFm
