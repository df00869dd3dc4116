"""The columns that moved each row's prediction most.

A column's effect is the prediction less what it would be were that one cell a usual value of the column.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.predictor import Predictor
from foldwise_runtime.tables import Array, Column, Table, is_category

MOST_COLUMNS = 25
REASONS = 3


@dataclass(frozen=True)
class Reasons:
    """Rows by reasons, the strongest first."""

    columns: Array
    effects: Array


def _filled(like: Column, value: Any) -> Column:
    if not is_category(like):
        return np.full(len(like), float(value))
    is_blank = pd.isna(value)
    return pd.Categorical.from_codes(np.full(len(like), -int(is_blank)), pd.Index(["" if is_blank else value]))


def reasons(
    predictor: Predictor, usual: dict[str, list[tuple[Any, float]]], table: Table, is_new: Array, raw: Array
) -> Reasons:
    """Of the first target: its number, the chance of its positive class, or that of the class that `raw` favours."""
    task = predictor.base.task
    output = task.split(raw)[0].argmax(axis=1)

    def predicted(rows: Table) -> Array:
        return task.from_space(predictor.raw(rows, is_new)[np.arange(len(output)), output])

    names, actual, effects = list(islice(usual, MOST_COLUMNS)), predicted(table), []
    for name in names:
        others = [share * predicted({**table, name: _filled(table[name], value)}) for value, share in usual[name]]
        effects.append(actual - sum(others))
    by_row = np.column_stack(effects)
    order = np.argsort(-np.abs(by_row), axis=1, kind="stable")[:, :REASONS]
    return Reasons(np.array(names, dtype=object)[order], np.take_along_axis(by_row, order, axis=1))
