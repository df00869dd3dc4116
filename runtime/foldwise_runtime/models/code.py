"""A model that an author wrote. It runs only in the sandbox."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise_runtime.generated import FrameEncoder
from foldwise_runtime.models.base import Encoder, FitInput, FitResult, Model
from foldwise_runtime.rows import Context
from foldwise_runtime.sandbox import GeneratedCodeError, Policy, fit_model, predict_model
from foldwise_runtime.tables import Array, Table, is_category


@dataclass(frozen=True, kw_only=True)
class ModelCode(Model):
    """Unlike the built-in models, it is never shown the validation rows."""

    code: str

    def encoder(self, table: Table, context: Context) -> Encoder:
        dense = {name: column for name, column in table.items() if context.kinds[name] not in ("text", "sparse")}
        return FrameEncoder(
            {name: c.remove_unused_categories().categories if is_category(c) else None for name, c in dense.items()}
        )

    def learn(self, given: FitInput) -> FitResult:
        ctx = {"classes": given.classes, "seed": given.seed}
        train = given.train
        state, output = fit_model(self.code, train.features, train.labels, ctx, Policy(**given.sandbox))
        return FitResult((state, ctx), output=output)

    def predict(self, estimator: Any, features: Any, context: Context) -> Array:
        state, ctx = estimator
        values = predict_model(self.code, state, features, ctx, Policy(**context.sandbox)).reshape(len(features), -1)
        classes = ctx["classes"]
        if values.shape[1] not in (classes or 1, 1 if classes == 2 else None):
            wanted = f"a probability for each of the {classes} classes" if classes else "one number"
            raise GeneratedCodeError("bad_result", f"predict() must return {wanted} for each row.")
        if classes and not ((values >= 0) & (values <= 1 + 1e-6)).all():
            raise GeneratedCodeError("bad_result", "predict() must return probabilities, from 0 to 1.")
        if values.shape[1] == 1:
            return values[:, 0]
        return np.asarray((values + 1e-12) / (values + 1e-12).sum(axis=1, keepdims=True))


MODEL = ModelCode
