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
        weights = np.ones(len(train.labels)) if train.labels.weights is None else train.labels.weights
        priors = np.average(responses, axis=1, weights=weights)
        state = []
        for name in self.columns:
            levels = train.table[name].categories
            # Slot 0 is for unseen values, which get the prior, and slot 1 for missing ones.
            slots, size = level_codes(train.table[name], levels) + 2, len(levels) + 2
            sums = np.array([np.bincount(slots, weights * response, size) for response in responses])
            means = (sums + self.smoothing * priors[:, None]) / (np.bincount(slots, weights, size) + self.smoothing)
            state.append((levels, means.astype(np.float32)))
        return state

    def apply(self, state: list[tuple[Any, Array]], table: Table, context: Context) -> list[Column]:
        return [
            encoded
            for name, (levels, means) in zip(self.columns, state, strict=True)
            for encoded in means[:, level_codes(table[name], levels) + 2]
        ]
