"""Chronos (Ansari et al., 2025), through its makers' package. It is pretrained, and reads each series' own past."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from chronos import BaseChronosPipeline
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from foldwise_runtime.forecasting.forecaster import Forecaster
from foldwise_runtime.forecasting.panel import Asked, Panel
from foldwise_runtime.forecasting.seasons import lengths
from foldwise_runtime.rows import Context
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array, Table

REPOSITORY, FILES = "amazon/chronos-2", ("config.json", "model.safetensors")
BATCH = 32
# Their mean stands for the distribution's.
QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]


@cache
def _pipeline() -> Any:
    if given := os.environ.get("FOLDWISE_PRETRAINED"):
        return BaseChronosPipeline.from_pretrained(Path(given, Path(REPOSITORY).name))
    cached = [try_to_load_from_cache(REPOSITORY, file) for file in FILES]
    paths = [
        path if isinstance(path, str) else hf_hub_download(REPOSITORY, file)
        for path, file in zip(cached, FILES, strict=True)
    ]
    return BaseChronosPipeline.from_pretrained(Path(paths[0]).parent)


@dataclass(frozen=True, kw_only=True)
class Chronos(Forecaster):
    context_steps: int

    def reach(self, layout: Series) -> int:
        return self.context_steps

    def forecast(self, learned: None, history: Panel, asked: Asked, table: Table, context: Context) -> Array:
        torch.set_num_threads(context.threads)
        series, places = np.unique(asked.series, return_inverse=True)
        past, steps = history.target[series], int(asked.steps.max())
        # It computes in single precision, in which a large level would hide the changes.
        last, spans = past[:, -1:], lengths(past)
        forecasts = np.empty((len(past), steps))
        # A batch is padded to its longest series.
        for rows in np.array_split(np.argsort(spans, kind="stable"), -(-len(past) // BATCH)):
            inputs = [torch.tensor(past[row, -spans[row] :] - last[row], dtype=torch.float32) for row in rows]
            quantiles, _ = _pipeline().predict_quantiles(inputs, prediction_length=steps, quantile_levels=QUANTILES)
            found = np.array([each.numpy().reshape(steps, len(QUANTILES)) for each in quantiles])
            forecasts[rows] = last[rows] + (np.median if context.task.loss == "l1" else np.mean)(found, axis=2)
        return np.asarray(forecasts[places, asked.steps - 1])


MODEL = Chronos
