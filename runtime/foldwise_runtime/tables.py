"""Tables as the operators see them: named columns of equal length."""

from collections.abc import Mapping, Sequence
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


def read_table(paths: Sequence[Path]) -> dict[str, Column]:
    """Parquet files of one schema, stacked, so that their categories share codes."""
    files = [pq.ParquetFile(path) for path in paths]
    stacked = pa.concat_tables([file.read() for file in files], promote_options="default")
    return {name: _from_arrow(stacked[name]) for name in stacked.column_names}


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


def take(table: Table, rows: Array) -> dict[str, Column]:
    return {name: column[rows] for name, column in table.items()}


def finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def by_level(column: Column, per_level: Array, missing: float = np.nan) -> Array:
    """One value per category, spread over the rows."""
    return np.asarray(np.append(per_level, missing)[column.codes])


def level_codes(column: Column, levels: Any) -> Array:
    """Each row's position in `levels`: -1 where it is missing, -2 where its value is not among them."""
    if column.categories is levels:
        return np.asarray(column.codes, dtype=np.int64)
    positions = levels.get_indexer(column.categories)
    return by_level(column, np.where(positions < 0, -2, positions), -1).astype(np.int64)


def strings(column: Column) -> list[str]:
    levels = np.append(np.asarray(column.categories.astype(str), dtype=object), "")
    return list(levels[column.codes])
