"""What every built-in model shares: several targets, absent classes, scaling and sampling."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.tables import Array, Table, row_count
from foldwise_runtime.task import Target

BLOCK_ROWS = 4096
OUTSIDE_FLAG = "(is an outside row)"


def blocks(rows: int) -> list[slice]:
    """For matrix products whose result on all rows at once would not fit in memory."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS)]


class Encoder(Protocol):
    def transform(self, table: Table) -> Any: ...


@dataclass(frozen=True)
class Sample:
    """One target's encoded rows. Classes run from 0 with no gaps; numbers are standardised."""

    features: Any
    labels: Array
    weights: Array | None
    queries: Array | None
    outcomes: Array | None

    def take(self, rows: Array) -> "Sample":
        parts = (self.features, self.labels, self.weights, self.queries, self.outcomes)
        features, labels, weights, queries, outcomes = (None if part is None else part[rows] for part in parts)
        return Sample(features, np.asarray(labels), weights, queries, outcomes)


@dataclass(frozen=True)
class FitInput:
    train: Sample
    # Only for stopping early; None in a refit on all rows.
    valid: Sample | None
    # 0 for a numeric target.
    classes: int
    encoder: Any
    seed: int
    threads: int
    sandbox: dict[str, Any]
    gpu_share: float


@dataclass(frozen=True)
class FitResult:
    estimator: Any
    rounds: int | None = None
    importance: dict[str, float] | None = None
    # What generated code printed.
    output: str = ""


@dataclass(frozen=True)
class TargetState:
    # None when the training rows held one value only.
    estimator: Any
    present: Array
    centre: float = 0.0
    scale: float = 1.0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    # What turns the exponential of a predicted logarithm, which is a median, into a mean.
    smearing: float = 1.0


@dataclass(frozen=True)
class Fitted:
    state: Any
    # The round at which each target stopped.
    rounds: list[int]
    importance: dict[str, float]
    smearing: list[float]
    output: str = ""


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    # Whether it is given a numeric target with a mean of 0 and a deviation of 1.
    standardises: ClassVar[bool] = True

    seed: int = 0
    max_rows: int | None = None
    log_target: bool = False
    outside_rows: Literal["flagged", "unused"] | None = None

    @abstractmethod
    def encoder(self, table: Table, context: Context) -> Encoder: ...

    @abstractmethod
    def learn(self, given: FitInput) -> FitResult: ...

    @abstractmethod
    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        """Numbers, the probability of class 1, or rows by classes."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Fitted:
        if self.outside_rows == "unused" and train.labels.is_outside is not None:
            train = train.take(np.flatnonzero(~train.labels.is_outside))
        if self.outside_rows == "flagged":
            context = replace(context, kinds={**context.kinds, OUTSIDE_FLAG: "number"})
            train = Rows(_flagged(train.table, train.labels.is_outside), train.labels)
            valid = valid and Rows(_flagged(valid.table), valid.labels)
        train = self._sampled(train, context)
        valid = valid and self._sampled(valid, context)
        encoder = self.encoder(train.table, context)
        encoded = [(encoder.transform(rows.table), rows.labels) for rows in (train, valid) if rows]
        states, rounds, importance = [], [], dict[str, float]()
        for index, target in enumerate(context.task.targets):
            samples = [
                _counted(Sample(features, labels.values[:, index], labels.weights, labels.queries, labels.outcomes))
                for features, labels in encoded
            ]
            state, result = self._fit_target(target, samples, encoder, context)
            if self.log_target and not target.is_class and context.task.loss == "l2" and state.estimator is not None:
                inherited = context.smearing[index] if context.smearing else None
                state = replace(state, smearing=inherited or self._smearing(target, state, samples[-1], context))
            states.append(state)
            rounds += [] if result.rounds is None else [result.rounds]
            for name, share in (result.importance or {}).items():
                importance[name] = importance.get(name, 0) + share / len(context.task.targets)
        return Fitted((encoder, states), rounds, importance, [state.smearing for state in states], result.output)

    def apply(self, state: tuple[Encoder, list[TargetState]], table: Table, context: Context) -> Array:
        encoder, states = state
        features = encoder.transform(_flagged(table) if self.outside_rows == "flagged" else table)
        pairs = zip(context.task.targets, states, strict=True)
        return np.hstack([self._apply_target(target, each, features, context) for target, each in pairs])

    def _sampled(self, rows: Rows, context: Context) -> Rows:
        if self.max_rows is None or len(rows.labels) <= self.max_rows:
            return rows
        chosen = np.random.default_rng(context.seed + self.seed).choice(len(rows.labels), self.max_rows, replace=False)
        return rows.take(np.sort(chosen))

    def _fit_target(
        self, target: Target, samples: list[Sample], encoder: Encoder, context: Context
    ) -> tuple[TargetState, FitResult]:
        present = np.unique(samples[0].labels)
        if len(present) <= 1:
            return TargetState(None, present if len(present) else np.zeros(1)), FitResult(None)
        centre, scale, bounds = 0.0, 1.0, (-np.inf, np.inf)
        if target.is_class:
            samples = [_with_classes(sample, present) for sample in samples]
        else:
            values = [np.log1p(sample.labels) if self.log_target else sample.labels for sample in samples]
            centre, reach = float(np.average(values[0], weights=samples[0].weights)), float(np.ptp(values[0]))
            scale = float(np.sqrt(np.average((values[0] - centre) ** 2, weights=samples[0].weights)))
            # An outlying input can throw a linear model far enough to ruin a squared error alone.
            bounds = (values[0].min() - reach / 4, values[0].max() + reach / 4)
            centre, scale = (centre, scale) if self.standardises else (0.0, 1.0)
            samples = [replace(s, labels=(v - centre) / scale) for s, v in zip(samples, values, strict=True)]
            present = present[:0]
        valid = samples[1] if len(samples) > 1 and len(samples[1].labels) else None
        means = (context.seed + self.seed, context.threads, context.sandbox, context.gpu_share)
        result = self.learn(FitInput(samples[0], valid, len(present), encoder, *means))
        return TargetState(result.estimator, present, centre, scale, bounds), result

    def _smearing(self, target: Target, state: TargetState, sample: Sample, context: Context) -> float:
        """Duan's smearing estimate, with large predictions counting most, as they do in a squared error.

        The residuals are centred, so that the validation rows lend their spread but not their level.
        """
        if len(sample.labels) == 0:
            return 1.0
        predicted = 1 + self._apply_target(target, state, sample.features, context)[:, 0]
        residuals = np.log1p(sample.labels) - np.log(predicted)
        residuals -= np.average(residuals, weights=sample.weights)
        return float(
            np.average(np.exp(residuals), weights=predicted * (1 if sample.weights is None else sample.weights))
        )

    def _apply_target(self, target: Target, state: TargetState, features: Any, context: Context) -> Array:
        rows = features.shape[0]
        raw = None if state.estimator is None else np.asarray(self.predict(state.estimator, features, context), float)
        if not target.is_class:
            if raw is None:
                return np.full((rows, 1), state.present[0])
            values = np.clip(raw.reshape(rows, 1) * state.scale + state.centre, *state.bounds)
            return np.asarray(np.expm1(values + np.log(state.smearing)) if self.log_target else values)
        probabilities = np.zeros((rows, target.classes))
        known = 1 if raw is None else np.column_stack([1 - raw, raw]) if raw.ndim == 1 else raw
        probabilities[:, state.present.astype(int)] = known
        return probabilities[:, -target.width :]


def _flagged(table: Table, is_outside: Array | None = None) -> Table:
    return {**table, OUTSIDE_FLAG: np.zeros(row_count(table)) if is_outside is None else is_outside.astype(float)}


def _counted(sample: Sample) -> Sample:
    """Without the rows that the metric leaves out: those with no label for this target, or no weight."""
    kept = ~np.isnan(sample.labels) & (True if sample.weights is None else sample.weights > 0)
    return sample if kept.all() else sample.take(kept)


def _with_classes(sample: Sample, present: Array) -> Sample:
    """A rare class may be absent from the training rows; its validation rows cannot guide stopping."""
    kept = np.isin(sample.labels, present)
    sample = sample if kept.all() else sample.take(kept)
    return replace(sample, labels=np.searchsorted(present, sample.labels))
