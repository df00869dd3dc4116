"""A factorisation machine, fitted by Gibbs sampling (Freudenthaler et al., 2011), so that it has no penalty to tune."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.models.fields import FieldEncoder, Link
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

KEPT_DRAWS = 40


class Sampler:
    """A row has one level of each field, so all the levels of a field can be drawn at once."""

    def __init__(
        self, codes: Array, sizes: list[int], responses: Array, weights: Array | None, factors: int, seed: int
    ) -> None:
        self.weights = weights
        self.random = np.random.default_rng(seed)
        self.codes = [np.ascontiguousarray(field) for field in codes.T]
        # For each field, levels by (bias, factors...), stored a parameter to a row.
        self.fields = [self.random.normal(0, 0.05, (1 + factors, size)) for size in sizes]
        self.errors = responses - _score(self.fields, self.codes)
        self.sums = np.sum([field[:, levels] for field, levels in zip(self.fields, self.codes, strict=True)], axis=0)

    def sweep(self) -> None:
        precision = self.random.gamma((1 + len(self.errors)) / 2, 2 / (1 + self._weighted(self.errors) @ self.errors))
        for field, levels in zip(self.fields, self.codes, strict=True):
            for index, values in enumerate(field):
                slopes = self.sums[index] - values[levels] if index else np.ones(len(levels))
                change = self._draw(values, levels, slopes, precision) - values
                values += change
                moved = change[levels]
                self.errors -= moved * slopes
                self.sums[index] += moved

    def _weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def _draw(self, values: Array, levels: Array, slopes: Array, precision: float) -> Array:
        size = len(values)
        spread = ((values - values.mean()) ** 2).sum()
        prior = self.random.gamma((1 + size) / 2, 2 / (0.1 + spread))
        centre = self.random.normal(values.sum() / (size + 1), ((size + 1) * prior) ** -0.5)
        weighted = self._weighted(slopes)
        curvature = np.bincount(levels, weighted * slopes, size)
        pull = np.bincount(levels, weighted * self.errors, size) + values * curvature
        certainty = precision * curvature + prior
        return np.asarray(
            (precision * pull + prior * centre) / certainty + self.random.normal(size=size) / np.sqrt(certainty)
        )


def _score(fields: list[Array], codes: Any) -> Array:
    total, squares = np.zeros((len(fields[0]), len(codes[0]))), np.zeros(len(codes[0]))
    for field, levels in zip(fields, codes, strict=True):
        total += field[:, levels]
        squares += (field[1:] ** 2).sum(axis=0)[levels]
    return np.asarray(total[0] + ((total[1:] ** 2).sum(axis=0) - squares) / 2)


@dataclass(frozen=True, kw_only=True)
class FactorisationMachine(Model):
    rounds: int
    factors: int
    # The position of an outcome to learn in place of the label, such as the stars behind a "liked".
    outcome: int | None

    def encoder(self, table: Table, context: Context) -> FieldEncoder:
        return FieldEncoder.fit(table)

    def learn(self, given: FitInput) -> FitResult:
        train = given.train
        values = train.labels if self.outcome is None or train.outcomes is None else train.outcomes[:, self.outcome]
        responses = np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))
        sampler = Sampler(train.features, given.encoder.sizes, responses, train.weights, self.factors, given.seed)
        kept = set(np.linspace(self.rounds // 5, self.rounds - 1, KEPT_DRAWS).astype(int))
        draws, fitted = [], np.zeros(len(responses))
        for sweep in range(self.rounds):
            sampler.sweep()
            if sweep in kept:
                draws.append([field.astype(np.float32) for field in sampler.fields])
                # One draw is about as sure of a training row as their mean is of a new one.
                fitted = responses - sampler.errors
        return FitResult((draws, Link.fit(fitted, given)))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        draws, link = estimator
        codes = np.ascontiguousarray(features.T)
        return np.asarray(np.mean([link(_score(fields, codes)) for fields in draws], axis=0))


MODEL = FactorisationMachine
