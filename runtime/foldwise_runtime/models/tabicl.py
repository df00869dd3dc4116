"""TabICL (Qu et al., 2025), through its makers' package. Its fitted state is the training rows themselves."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tabicl import TabICLClassifier, TabICLRegressor

from foldwise_runtime.models.base import FitInput, FitResult, Model
from foldwise_runtime.models.encoding import TreeEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Table

CLASSIFIER, REGRESSOR = "tabicl-classifier-v2-20260212.ckpt", "tabicl-regressor-v2-20260212.ckpt"


@dataclass(frozen=True, kw_only=True)
class TabIcl(Model):
    views: int

    def encoder(self, table: Table, context: Context) -> TreeEncoder:
        return TreeEncoder.fit(table, context.kinds, most_levels=1000, impute=True)

    def learn(self, given: FitInput) -> FitResult:
        return FitResult((given.train.features, given.train.labels, given.classes, given.seed))

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        rows, labels, classes, seed = estimator
        file, folder = CLASSIFIER if classes else REGRESSOR, os.environ.get("FOLDWISE_PRETRAINED")
        model = (TabICLClassifier if classes else TabICLRegressor)(
            n_estimators=self.views,
            batch_size=1,
            checkpoint_version=file,
            model_path=Path(folder, file) if folder else None,
            allow_auto_download=not folder,
            device="cuda" if context.gpu_share else "cpu",
            random_state=seed,
            n_jobs=context.threads,
        ).fit(rows, labels)
        return np.asarray(model.predict_proba(features) if classes else model.predict(features))


MODEL = TabIcl
