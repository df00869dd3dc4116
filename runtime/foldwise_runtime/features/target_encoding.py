"""The smoothed mean label of each category. The harness cross-fits it for the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.tables import Array, Column, Table, level_codes

MOST_OUTPUTS = 10


@dataclass(frozen=True)
class TargetEncode:
    columns: list[str]
    smoothing: float

    def fit(self, train: Rows, context: Context) -> list[tuple[Any, Array]]:
        responses = context.task.responses(train.labels.values).T[:MOST_OUTPUTS]
        weights = ~np.isnan(responses) * (1.0 if train.labels.weights is None else train.labels.weights)
        weighted = weights * np.nan_to_num(responses)
        priors = weighted.sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-12)
        state = []
        for name in self.columns:
            levels = train.table[name].categories
            # Slot 0 is for unseen values, which get the prior, and slot 1 for missing ones.
            slots, size = level_codes(train.table[name], levels) + 2, len(levels) + 2
            sums, counts = (np.array([np.bincount(slots, each, size) for each in part]) for part in (weighted, weights))
            means = (sums + self.smoothing * priors[:, None]) / (counts + self.smoothing)
            state.append((levels, means.astype(np.float32)))
        return state

    def apply(self, state: list[tuple[Any, Array]], table: Table, context: Context) -> list[Column]:
        return [
            encoded
            for name, (levels, means) in zip(self.columns, state, strict=True)
            for encoded in means[:, level_codes(table[name], levels) + 2]
        ]


@dataclass(frozen=True)
class OutsideMeans(TargetEncode):
    def fit(self, train: Rows, context: Context) -> list[tuple[Any, Array]]:
        is_outside = train.labels.is_outside
        counts = np.zeros(len(train.labels)) if is_outside is None else is_outside.astype(float)
        return super().fit(Rows(train.table, train.labels.weighted(counts)), context)
