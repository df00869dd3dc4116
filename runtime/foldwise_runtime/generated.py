"""Operators whose work an author wrote: formulas, and Python that runs only in the sandbox."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.formula import Kept, apply_formula, fit_formula, group_columns, keep_formula
from foldwise_runtime.rows import Context, Rows
from foldwise_runtime.sandbox import GeneratedCodeError, Policy, build_features
from foldwise_runtime.tables import Column, Table, finite, frame_of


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

    def keep(self, state: Any, table: Table, context: Context) -> Kept:
        return keep_formula(self.tree, state, table)

    def apply_new(self, state: Any, kept: Kept, table: Table, context: Context) -> list[Column]:
        return [apply_formula(self.tree, state, table, kept)]

    def group_keys(self, state: Any, table: Table) -> dict[str, list[Column]]:
        return {" and ".join(names): [table[name] for name in names] for names in group_columns(self.tree)}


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
        return [_declared(built, output.get("returned", output["name"]), output["kind"]) for output in self.outputs]

    def apply_new(self, train: pd.DataFrame, kept: None, table: Table, context: Context) -> list[Column]:
        """In the fit, the rows that label-free code is asked about are among those that it learns from."""
        return self.apply(pd.concat([train, self.fit(table, context)], ignore_index=True), table, context)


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
    """For `model.code`. Saved models name it by this module."""

    levels: dict[str, Any]

    def transform(self, table: Table) -> pd.DataFrame:
        columns = {
            name: table[name] if levels is None else table[name].set_categories(levels)
            for name, levels in self.levels.items()
        }
        return pd.DataFrame(columns)
