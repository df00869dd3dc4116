"""DeepFM with a head for each further outcome. It needs PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.nn import functional

from foldwise_runtime.models.base import Sample
from foldwise_runtime.models.deepfm import DeepFm
from foldwise_runtime.tables import Array


@dataclass(frozen=True, kw_only=True)
class MultiTask(DeepFm):
    """The other outcomes of a training row are labels here, and so are never needed for a new row."""

    outcomes: list[int]
    outcome_weight: float

    def side_labels(self, train: Sample) -> Array:
        values = super().side_labels(train) if train.outcomes is None else train.outcomes[:, self.outcomes]
        values = np.sign(values) * np.log1p(np.abs(values))
        return np.asarray(np.nan_to_num((values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-9)))

    def side_loss(self, predicted: Any, outcomes: Any) -> Any:
        return self.outcome_weight * functional.mse_loss(predicted, outcomes)


MODEL = MultiTask
