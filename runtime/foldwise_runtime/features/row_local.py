"""Features that depend on their own row alone, and so have nothing to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table, finite


class RowLocal:
    def fit(self, table: Table, context: Context) -> None:
        return None


@dataclass(frozen=True)
class Columns(RowLocal):
    columns: list[str]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        return [table[name] for name in self.columns]


DATE_PARTS: dict[str, Callable[[Any], Any]] = {
    "year": lambda dates: dates.year,
    "month": lambda dates: dates.month,
    "week": lambda dates: dates.isocalendar().week.astype("Float64").to_numpy(float, na_value=np.nan),
    "day": lambda dates: dates.day,
    "day_of_year": lambda dates: dates.dayofyear,
    "weekday": lambda dates: dates.dayofweek,
    "date": lambda dates: (dates - pd.Timestamp(0)).days,
    "hour": lambda dates: dates.hour,
    "minute": lambda dates: dates.minute,
    "time_of_day": lambda dates: dates.hour + dates.minute / 60,
}


@dataclass(frozen=True)
class DateParts(RowLocal):
    column: str
    parts: list[str]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        seconds, positions = np.unique(table[self.column], return_inverse=True)
        dates = pd.DatetimeIndex(np.floor(seconds).astype("datetime64[s]"))
        return [np.asarray(DATE_PARTS[part](dates), dtype=np.float64)[positions] for part in self.parts]


OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
}


@dataclass(frozen=True)
class Arithmetic(RowLocal):
    pairs: list[dict[str, str]]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        with np.errstate(all="ignore"):
            return [finite(OPERATIONS[p["op"]](table[p["left"]], table[p["right"]])) for p in self.pairs]


@dataclass(frozen=True)
class RowStats(RowLocal):
    name: str
    columns: list[str]
    stats: list[str]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        cell: dict[str, Callable[[Column], Array]] = {
            "missing": pd.isna,
            "zeros": lambda column: column == 0,
            "sum": np.nan_to_num,
        }
        return [sum(cell[stat](table[name]).astype(float) for name in self.columns) for stat in self.stats]
