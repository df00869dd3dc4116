"""Tables as the operators see them: named columns of equal length."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Numbers and dates (epoch seconds) are float arrays with NaN, categories and text are
# pandas Categoricals, and a bag of n-grams is one SciPy CSR matrix.
Column: TypeAlias = Any
Table: TypeAlias = Mapping[str, Column]

# A larger table is read and cut a column at a time, so that it is never in memory twice.
BATCH_CELLS = 5_000_000
# Up to this many rows, a library's calls cost more than the work that they do.
FEW_ROWS = 32


def read_table(paths: Sequence[Path]) -> dict[str, Column]:
    """Parquet files of one schema, stacked, so that their categories share codes."""
    files = [pq.ParquetFile(path) for path in paths]
    names, rows = files[0].schema_arrow.names, sum(file.metadata.num_rows for file in files)
    width, table = max(1, BATCH_CELLS // max(1, rows)), dict[str, Column]()
    for start in range(0, len(names), width):
        # A list of names would be read as paths, which a dot in a name breaks.
        positions = range(len(names))[start : start + width]
        parts = [file.reader.read_all(column_indices=positions) for file in files]
        table |= from_arrow(pa.concat_tables(parts, promote_options="default"))
    pa.default_memory_pool().release_unused()
    return table


def from_arrow(table: Any) -> dict[str, Column]:
    return {name: _from_arrow(table[name]) for name in table.column_names}


def _from_arrow(values: Any) -> Column:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        encoded = values.combine_chunks().dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, pd.Index(encoded.dictionary.to_pandas()))
    return values.cast(pa.float64()).to_numpy()


def is_category(column: Column) -> bool:
    return isinstance(column, pd.Categorical)


def is_number(column: Column) -> bool:
    return isinstance(column, np.ndarray)


def row_count(table: Table) -> int:
    return int(next(iter(table.values())).shape[0])


@dataclass(frozen=True, eq=False)
class _RowsOf(Table):
    table: Table
    rows: Array

    def __getitem__(self, name: str) -> Column:
        return self.table[name][self.rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self.table)

    def __len__(self) -> int:
        return len(self.table)


def take(table: Table, rows: Array) -> Table:
    if isinstance(table, _RowsOf):
        return take(table.table, table.rows[rows])
    if len(rows) * len(table) > BATCH_CELLS:
        return _RowsOf(table, rows)
    return {name: column[rows] for name, column in table.items()}


def thinned(values: Array, most: int) -> Array:
    """Evenly spread, and no more than `most`."""
    return values[:: -(-len(values) // most)]


def stacked(first: Column, second: Column) -> Column:
    """One column's rows and then another's. The first one's categories keep their codes."""
    if not is_category(first):
        return np.concatenate([first, second])
    levels = first.categories.append(second.categories[first.categories.get_indexer(second.categories) < 0])
    return pd.Categorical.from_codes(np.concatenate([first.codes, level_codes(second, levels)]), levels)


def replaced(column: Column, rows: Array, values: Column) -> Column:
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    return stacked(column, values)[places]


def finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def shortened(values: Array) -> Array:
    """In single precision, which halves a file, unless that would flatten them."""
    return values if not values.size or values.std() < 0.01 * np.abs(values).max() else values.astype(np.float32)


def by_level(column: Column, per_level: Array, missing: float = np.nan) -> Array:
    """One value per category, spread over the rows."""
    return np.asarray(np.append(per_level, missing)[column.codes])


# Each index as a list and as a dict, by its id, for as long as it lives. Every model looks up every column, and for
# a few rows pandas would take most of the prediction's time over that.
_plain_indexes: dict[int, tuple[list[Any], dict[Any, int]]] = {}


def _plain(index: Any) -> tuple[list[Any], dict[Any, int]]:
    if (found := _plain_indexes.get(id(index))) is None:
        values = index.tolist()
        found = _plain_indexes[id(index)] = values, {value: position for position, value in enumerate(values)}
        weakref.finalize(index, _plain_indexes.pop, id(index))
    return found


def positions_in(index: Any, values: Array) -> Array:
    """Each value's position in an index, or -1."""
    if len(values) > FEW_ROWS:
        return np.asarray(index.get_indexer(values))
    known = _plain(index)[1]
    return np.array([known.get(value, -1) for value in values.tolist()], np.int64)


def level_codes(column: Column, levels: Any) -> Array:
    """Each row's position in `levels`: -1 where it is missing, -2 where its value is not among them."""
    own, codes = column.categories, column.codes
    if own is levels:
        return np.asarray(codes, dtype=np.int64)
    if len(codes) <= FEW_ROWS:
        values, known = _plain(own)[0], _plain(levels)[1]
        return np.array([-1 if code < 0 else known.get(values[code], -2) for code in codes.tolist()], np.int64)
    positions = levels.get_indexer(own)
    return by_level(column, np.where(positions < 0, -2, positions), -1).astype(np.int64)


def strings(column: Column) -> list[str]:
    levels = np.append(np.asarray(column.categories.astype(str), dtype=object), "")
    return list(levels[column.codes])


def frame_of(table: Table, kinds: dict[str, str]) -> pd.DataFrame:
    """Columns as pandas would have read them: strings as objects, dates as dates."""

    def plain(column: Column, kind: str) -> Any:
        if is_category(column):
            return pd.Series(np.asarray(column, dtype=object), dtype=object)
        return pd.to_datetime(column, unit="s", errors="coerce") if kind == "datetime" else column

    return pd.DataFrame({name: plain(column, kinds[name]) for name, column in table.items()})
