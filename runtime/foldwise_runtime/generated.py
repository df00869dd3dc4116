"""Operators whose work an author wrote: formulas, and Python that runs only in the sandbox."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.formula import apply_formula, fit_formula
from foldwise_runtime.models.base import Learned, Lesson, Model
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.sandbox import GeneratedCodeError, Policy, build_features, fit_model, predict_model
from foldwise_runtime.tables import Array, Column, Table, finite, is_category


def frame_of(table: Table, kinds: dict[str, str]) -> pd.DataFrame:
    """Columns as pandas would have read them: strings as objects, dates as dates."""

    def plain(column: Column, kind: str) -> Any:
        if is_category(column):
            return pd.Series(np.asarray(column, dtype=object), dtype=object)
        return pd.to_datetime(column, unit="s", errors="coerce") if kind == "datetime" else column

    return pd.DataFrame({name: plain(column, kinds[name]) for name, column in table.items()})


def labelled_frame(rows: Rows, targets: list[str], context: Context) -> pd.DataFrame:
    labels = context.task.from_space(rows.labels.values)
    return pd.concat([frame_of(rows.table, context.kinds), pd.DataFrame(labels, columns=targets)], axis=1)


@dataclass(frozen=True)
class Formula:
    tree: dict[str, Any]

    def fit(self, table: Table, context: Context) -> Any:
        return fit_formula(self.tree, table)

    def apply(self, state: Any, table: Table, context: Context) -> list[Column]:
        return [apply_formula(self.tree, state, table)]


@dataclass(frozen=True)
class FeatureCode:
    """Its state is the rows that the code may learn from, so nothing that the code made is ever stored."""

    code: str
    columns: list[str]
    outputs: list[dict[str, str]]
    targets: list[str]

    def fit(self, train: Rows | Table, context: Context) -> pd.DataFrame:
        if isinstance(train, Rows):
            return labelled_frame(train, self.targets, context)
        return frame_of({name: train[name] for name in self.columns}, context.kinds)

    def apply(self, train: pd.DataFrame, table: Table, context: Context) -> list[Column]:
        rows = frame_of({name: table[name] for name in self.columns}, context.kinds)
        ctx = {"targets": self.targets, "seed": context.seed}
        built = build_features(self.code, train, rows, ctx, Policy(**context.sandbox))
        return [_declared(built, output["name"], output["kind"]) for output in self.outputs]


def _declared(built: pd.DataFrame, name: str, kind: str) -> Column:
    if name not in built:
        raise GeneratedCodeError("bad_result", f"build() returned no column {name!r}, which its outputs promise.")
    values = built[name]
    if kind == "category":
        return pd.Categorical(values).rename_categories(str)
    if isinstance(values.dtype, pd.CategoricalDtype):
        raise GeneratedCodeError("bad_result", f"{name!r} is declared a number, but build() returned strings in it.")
    return finite(values.to_numpy(np.float64))


@dataclass(frozen=True)
class FrameEncoder:
    levels: dict[str, Any]

    def transform(self, table: Table) -> pd.DataFrame:
        columns = {
            name: table[name] if levels is None else table[name].set_categories(levels)
            for name, levels in self.levels.items()
        }
        return pd.DataFrame(columns)


@dataclass(frozen=True, kw_only=True)
class ModelCode(Model):
    """Unlike the built-in models, it is never shown the validation rows."""

    code: str

    def encoder(self, table: Table, context: Context) -> FrameEncoder:
        dense = {name: column for name, column in table.items() if context.kinds[name] not in ("text", "sparse")}
        return FrameEncoder(
            {name: c.remove_unused_categories().categories if is_category(c) else None for name, c in dense.items()}
        )

    def learn(self, lesson: Lesson) -> Learned:
        ctx = {"classes": lesson.classes, "seed": lesson.seed}
        train = lesson.train
        return Learned((fit_model(self.code, train.features, train.labels, ctx, Policy(**lesson.sandbox)), ctx))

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
