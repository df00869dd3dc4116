"""Predictions that were made elsewhere, read from their files and put in the order of the run's rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from foldwise_runtime.dataset import Dataset
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Target

SUM_TOLERANCE = 0.02
SMALLEST_POSITIVE = 1e-9


class UnfitFile(Exception):
    """The message follows the file's name."""


def _plain(ids: Any) -> Any:
    """007, 7 and 7.0 are one id."""
    return pc.replace_substring_regex(pc.utf8_trim_whitespace(ids), r"^0*(\d+?)(\.0)?$", r"\1")


def _folded(name: str) -> str:
    return name.strip().casefold().removesuffix(".0")


@dataclass(frozen=True)
class Side:
    """The rows of train, or of test."""

    name: str
    # Each row's place in its own file, and its id; an outside row has neither.
    places: Array
    ids: Any
    file_rows: int

    @cached_property
    def has_ids(self) -> bool:
        return bool(self.ids.null_count < len(self.ids))

    def by_place(self, rows: int) -> Array:
        own = ~np.isnan(self.places)
        if rows not in (self.file_rows, own.sum()):
            raise UnfitFile(f"has {rows} rows, but {self.name} has {self.file_rows}")
        places = np.nan_to_num(self.places) if rows == self.file_rows else np.arange(len(own))
        return np.where(own, places, -1).astype(int)

    def by_id(self, theirs: Any) -> Array:
        """For each of our rows, its row in the file, or -1."""
        if theirs.equals(self.ids):
            return np.arange(len(theirs))
        is_same = len(theirs) == len(self.ids) and pc.all(pc.is_in(theirs, self.ids)).as_py()
        ours, theirs = (self.ids, theirs) if is_same else (_plain(self.ids), _plain(theirs))
        if pc.count_distinct(theirs).as_py() < len(theirs):
            repeated = theirs.to_pandas().pipe(lambda ids: ids[ids.duplicated()])
            raise UnfitFile(f'has the id "{repeated.iloc[0]}" more than once')
        strangers = theirs.filter(pc.invert(pc.is_in(theirs, ours)))
        # Rows of the train file that have no label are not among ours.
        if len(strangers) > self.file_rows - np.isfinite(self.places).sum():
            raise UnfitFile(f'has {len(strangers)} ids that {self.name} lacks, such as "{strangers[0]}"')
        return np.asarray(pc.index_in(ours, theirs).fill_null(-1))


@dataclass(frozen=True)
class PredictionReader:
    data: Dataset
    # As `layoutOf` in src/ensemble/stored-models.ts gives it.
    layout: dict[str, Any]

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        names, rows = pq.read_table(self.data.folder / "names.parquet"), self.data.train_rows
        places, ids = names["row"].cast(pa.float64()).to_numpy(), names["id"].combine_chunks().cast(pa.string())
        return (
            Side("train", places[:rows], ids[:rows], self.layout["trainFileRows"]),
            Side("test", places[rows:], ids[rows:], len(ids) - rows),
        )

    def read(self, file: str, side: Side, column: str | None = None) -> Array:
        """Rows by outputs, in the task's space, with NaN for a row that the file lacks.

        `column` names a model in the predictions/oof.csv or test.csv of a run.
        """
        try:
            values, rows = self._array(file, side) if file.lower().endswith(".npy") else self._table(file, side, column)
        except (ValueError, OSError, EOFError) as error:
            raise UnfitFile(f"cannot be read ({str(error).splitlines()[0][:200]})") from error
        task = self.data.task
        for target, block in zip(task.targets, task.split(values), strict=True):
            _require_probabilities(target, block)
        if task.space != "raw":
            values = np.maximum(values, SMALLEST_POSITIVE)
        return np.where(rows[:, None] < 0, np.nan, task.to_space(values)[rows])

    def _array(self, file: str, side: Side) -> tuple[Array, Array]:
        values, task = np.atleast_1d(np.load(file)).astype(float), self.data.task
        values = values.reshape(len(values), -1)
        if task.width == 1 and task.targets[0].is_class and values.shape[1] == 2:
            values = values[:, 1:]
        if values.shape[1] != task.width:
            raise UnfitFile(f"has {values.shape[1]} columns, but a prediction here has {task.width}")
        return values, side.by_place(len(values))

    def _table(self, file: str, side: Side, model: str | None) -> tuple[Array, Array]:
        with Path(file).open(encoding="utf-8-sig") as lines:
            first = lines.readline().rstrip("\r\n")
        separator = max(",;\t", key=first.count)
        header = [name.strip('"') for name in first.split(separator)]
        keys = [name for name in header if _folded(name) in map(_folded, self.layout["keys"])]
        table = csv.read_csv(
            file,
            parse_options=csv.ParseOptions(delimiter=separator),
            convert_options=csv.ConvertOptions(column_types=dict.fromkeys(keys[:1], pa.string())),
        )
        if model is not None:
            values = np.column_stack([table[model + suffix].to_numpy() for suffix in self.layout["suffixes"]])
            return values.astype(float), pd.Index(table["row"].to_numpy()).get_indexer(side.places)
        # A column with no name is the index that pandas writes.
        columns = {_folded(name): table[name] for name in table.column_names if name and name not in keys}
        pairs = zip(self.data.task.targets, self.layout["targets"], strict=True)
        values = np.hstack([self._block(target, names, columns) for target, names in pairs])
        if keys and side.has_ids:
            return values, side.by_id(table[keys[0]].combine_chunks())
        if side.has_ids and len(table.column_names) > values.shape[1]:
            raise UnfitFile(f'has no column "{self.layout["keys"][0]}" to match its rows by')
        # Where the rows have no ids, a sample numbers them.
        numbers = pd.to_numeric(table[keys[0]].to_pandas(), errors="coerce") if keys else pd.Series([np.nan])
        return values if numbers.hasnans else values[numbers.argsort(kind="stable")], side.by_place(len(values))

    def _block(self, target: Target, names: dict[str, Any], columns: dict[str, Any]) -> Array:
        def find(options: list[str]) -> Any:
            return next((columns[name] for name in map(_folded, options) if name in columns), None)

        each = [find(options) for options in names["classColumns"]] if target.is_class else []
        if each and all(column is not None for column in each):
            return np.column_stack([_numbers(column) for column in each])[:, -target.width :]
        is_alone = len(columns) == 1 and len(self.data.task.targets) == 1
        only = next(iter(columns.values())) if is_alone else find(names["names"])
        if only is None:
            lacking = [name for name, column in zip(names["classes"], each, strict=False) if column is None]
            raise UnfitFile(f'has no column for "{lacking[0] if target.kind == "multiclass" else names["names"][0]}"')
        if not target.is_class or (target.kind == "binary" and pa.types.is_floating(only.type)):
            return _numbers(only)[:, None]
        cells = only.to_pandas().astype(str).map(_folded)
        codes = pd.Index(map(_folded, names["classes"])).get_indexer(cells)
        if (codes >= 0).all():
            return np.asarray(np.eye(target.classes)[codes][:, -target.width :])
        if target.kind == "binary" and cells.str.fullmatch(r"[\d.,e-]+").all():
            return _numbers(only)[:, None]
        raise UnfitFile(f'holds "{cells[codes < 0].iloc[0]}", which is no class of "{names["names"][0]}"')


def _numbers(column: Any) -> Array:
    has_commas = pa.types.is_string(column.type)
    return np.asarray((pc.replace_substring(column, ",", ".") if has_commas else column).cast(pa.float64()).to_numpy())


def _require_probabilities(target: Target, block: Array) -> None:
    known = block[~np.isnan(block).any(axis=1)]
    if np.isinf(known).any():
        raise UnfitFile("holds an infinite value")
    if target.is_class and len(wrong := known[(known < -1e-6) | (known > 1 + 1e-6)]):
        raise UnfitFile(f"holds {wrong[0]:g}, which is no probability")
    if target.kind == "multiclass" and len(wrong := known[np.abs(known.sum(axis=1) - 1) > SUM_TOLERANCE]):
        raise UnfitFile(f"has a row whose classes' probabilities sum to {wrong[0].sum():.3g}, not to 1")
