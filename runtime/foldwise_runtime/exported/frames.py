"""Reads a DataFrame as the run read its files.

TypeScript gives each column's SQL. Numbers that pandas has parsed, and levels that are spelled as in training, skip it.
"""

import threading
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise_runtime.exported.files import loosely
from foldwise_runtime.tables import Array, Column, Table, from_arrow, positions_in
from foldwise_runtime.trust.profile import exceeds

# A column's name, the `header` that it is read from, what it is read `as`, and its `sql` over `cell`.
Reading = dict[str, Any]


def _text(value: Any) -> str:
    """A cell as its file spelled it, as far as that can be told. A gap makes pandas read whole numbers as floats."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def _level_key(level: str) -> str | float:
    try:
        return float(level)
    except ValueError:
        return " ".join(level.casefold().split())


def _matcher(spelled: dict[str, Any]) -> dict[str | float, Any]:
    """By their keys, the meanings of those spellings that no other meaning shares a key with."""
    meanings: dict[str | float, set[Any]] = {}
    for name, meaning in spelled.items():
        meanings.setdefault(_level_key(name), set()).add(meaning)
    return {key: own.pop() for key, own in meanings.items() if len(own) == 1}


class Columns:
    """A DataFrame's columns, found by their names however those are cased or spaced."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"The rows must be a pandas DataFrame, not a {type(frame).__name__}.")
        if len(frame) == 0:
            raise ValueError("The DataFrame has no rows.")
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        self._exact = {str(name).strip(): column for name, column in frame.items()}
        self._loose: dict[str, list[Any]] = {}
        for name, column in self._exact.items():
            self._loose.setdefault(loosely(name), []).append(column)

    def find(self, header: str) -> Any:
        near = self._loose.get(loosely(header), [])
        return self._exact.get(header, near[0] if len(near) == 1 else None)

    def require(self, headers: list[str], purpose: str) -> None:
        if lacking := list(dict.fromkeys(each for each in headers if self.find(each) is None)):
            names = ", ".join(f'"{each}"' for each in lacking[:10])
            raise ValueError(f"The DataFrame lacks {names}, {purpose}.")


class FrameReader:
    def __init__(self, setup: dict[str, Any], lookups: Path) -> None:
        self._setup, self.lookups = setup, lookups
        self._levels = {each["name"]: {level: level for level in each.get("levels", [])} for each in setup["inputs"]}
        self._matchers = {name: _matcher(levels) for name, levels in self._levels.items()}
        self._dtypes = {name: pd.CategoricalDtype(list(levels)) for name, levels in self._levels.items() if levels}
        self._db, self._lock = self.connect(), threading.Lock()

    def connect(self) -> Any:
        """A new database that holds the side tables."""
        db = duckdb.connect()
        db.execute("SET TimeZone = 'UTC'")
        db.execute("SET disabled_optimizers = 'in_clause,common_subexpressions,join_order'")
        for index, _ in enumerate(self._setup["joins"]):
            db.read_parquet(str(self.lookups / f"{index}.parquet")).create(f"lookup_{index}")
        return db

    def _by_sql(self, reading: Reading, cells: list[str]) -> list[Any]:
        trimmed = "SELECT nullif(trim(given), '') AS cell, place FROM cells"
        with self._lock:
            self._db.register("cells", pa.table({"given": pa.array(cells, pa.string()), "place": range(len(cells))}))
            return [
                row[0]
                for row in self._db.execute(f"SELECT {reading['sql']} FROM ({trimmed}) ORDER BY place").fetchall()
            ]

    def numbers(self, reading: Reading, cells: Any, notes: list[str]) -> Array:
        if reading["as"] == "number" and pd.api.types.is_numeric_dtype(cells.dtype):
            values = cells.to_numpy(np.float64, na_value=np.nan)
            return np.where(np.abs(values) < reading.get("limit", np.inf), values, np.nan)
        codes, distinct = pd.factorize(cells.to_numpy(object))
        texts = [_text(value) for value in distinct]
        values = np.array([*(self._by_sql(reading, texts) if texts else []), None], dtype=np.float64)
        blanks = self._setup["blanks"]
        odd = [
            text
            for text, value in zip(texts, values, strict=False)
            if np.isnan(value) and text.strip().lower() not in blanks
        ]
        if odd:
            kind = "number" if reading["as"] == "number" else "date"
            notes.append(
                f'"{reading["header"]}" has cells such as "{odd[0][:40]}" that are no {kind}, and count as missing.'
            )
        return np.asarray(values[codes])

    def _categories(self, reading: Reading, cells: Any, notes: list[str]) -> Column:
        known, matcher = self._levels[reading["name"]], self._matchers[reading["name"]]
        codes, distinct = pd.factorize(cells.to_numpy(object))
        texts = [_text(value) for value in distinct]
        if others := [text for text in texts if text not in known]:
            tidied = zip(others, self._by_sql(reading, others), strict=True)
            known = known | {
                text: level and known.get(level, matcher.get(_level_key(level), level)) for text, level in tidied
            }
        # pandas reads the word None as a gap, which the run did not.
        gap = "None" if "noneShare" in reading and "None" not in texts else None
        if gap and exceeds(share := float(np.mean(codes < 0)), reading["noneShare"], len(codes)):
            usual = reading["noneShare"]
            notes.append(
                f'"{reading["header"]}" is blank or None in {share:.0%} of the rows, against {usual:.0%} in training.'
            )
        levels = np.array([*(known[text] for text in texts), gap], dtype=object)
        dtype = self._dtypes.get(reading["name"])
        # Building a dtype takes longer than all the rest, so training's own is used where it has every level.
        if dtype is None or not set(levels) <= {None, *self._levels[reading["name"]]}:
            dtype = pd.CategoricalDtype(pd.Index(list(dict.fromkeys(filter(None, levels))), dtype=str))
        return pd.Categorical.from_codes(positions_in(dtype.categories, levels)[codes], dtype=dtype, validate=False)

    def table(self, columns: Columns, notes: list[str]) -> Table:
        """The typed columns, with those of the side tables."""
        return self.joined(self.own(columns, notes), notes)

    def own(self, columns: Columns, notes: list[str]) -> Table:
        inputs = self._setup["inputs"]
        columns.require(
            [each["header"] for each in inputs], "which the model was trained on. An empty column counts as unknown"
        )
        return {
            each["name"]: self._categories(each, columns.find(each["header"]), notes)
            if each["as"] == "string"
            else self.numbers(each, columns.find(each["header"]), notes)
            for each in inputs
        }

    def joined(self, table: Table, notes: list[str]) -> Table:
        joins = self._setup["joins"]
        if not joins:
            return table
        with self._lock:
            self._db.register("given", as_arrow({name: table[name] for join in joins for name in join["reads"]}))
            self._db.execute(
                ";".join(["CREATE OR REPLACE TABLE typed AS FROM given", *(each["sql"] for each in joins)])
            )
            for check in filter(None, (each.get("stale") for each in joins)):
                if stale := self._db.execute(check["sql"]).fetchall()[0][0]:
                    notes.append(f"{stale} {check['message']} Call use_tables with newer ones.")
            return {**from_arrow(pa.table(self._db.sql("FROM typed"))), **table}

    def labels(self, label: dict[str, Any], columns: Columns, notes: list[str]) -> Array:
        """A target's numbers or class codes; NaN for a row that has none."""
        if label["as"] == "one-hot":
            flags = np.column_stack([self.labels(each, columns, notes) for each in label["flags"]])
            return np.where(np.nansum(flags, axis=1) == 1, np.nan_to_num(flags).argmax(axis=1), np.nan)
        columns.require([label["header"]], "which fitting needs")
        cells = columns.find(label["header"])
        if label["as"] != "class":
            return self.numbers(label, cells, notes)
        spelled = dict(label["codes"])
        codes, distinct = pd.factorize(cells.to_numpy(object))
        texts, matcher = [_text(value).strip() for value in distinct], _matcher(spelled)
        found = [spelled.get(text, matcher.get(_level_key(text))) for text in texts]
        strangers = [
            text
            for text, code in zip(texts, found, strict=True)
            if code is None and text.lower() not in self._setup["blanks"]
        ]
        if strangers:
            raise ValueError(
                f'"{label["header"]}" holds "{strangers[0][:40]}", which is none of the model\'s classes. '
                "Correct or drop those rows, or run Foldwise again to learn a new class."
            )
        gap = next((spelled[word] for word in ("None", "NA") if word in spelled and word not in texts), None)
        return np.asarray(np.array([*found, gap], dtype=np.float64)[codes])


def as_arrow(table: Table) -> Any:
    def plain(column: Column) -> Any:
        if isinstance(column, pd.Categorical):
            return pa.array(np.asarray(column, dtype=object), pa.string(), from_pandas=True)
        return pa.array(column, from_pandas=True)

    return pa.table({name: plain(column) for name, column in table.items()})
