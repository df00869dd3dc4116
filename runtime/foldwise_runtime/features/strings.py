"""Features read out of strings. Each is worked out once per distinct value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise_runtime.features.row_local import RowLocal
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Column, Table, by_level, finite


def _levels(column: Column) -> Any:
    return pa.array(column.categories.astype(str), pa.large_string())


@dataclass(frozen=True)
class Extract(RowLocal):
    parts: list[dict[str, str]]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        return [self._extract(table[part["column"]], part["pattern"], part["kind"]) for part in self.parts]

    def _extract(self, column: Column, pattern: str, kind: str) -> Column:
        # Arrow's engine is RE2, which takes linear time whatever the pattern.
        levels = _levels(column)
        captured = pc.replace_substring_regex(levels, f"(?s)^.*?(?:{pattern}).*$", r"\1", max_replacements=1)
        found = pc.if_else(pc.match_substring_regex(levels, f"(?s){pattern}"), captured, None).to_pandas()
        if kind == "number":
            return by_level(column, finite(pd.to_numeric(found, errors="coerce").to_numpy(float, na_value=np.nan)))
        codes, values = pd.factorize(found)
        return pd.Categorical.from_codes(by_level(column, codes, -1).astype(np.int64), values)


SHAPES = {"length": r"(?s).", "words": r"\S+", "digits": r"\d", "capitals": r"\p{Lu}", "marks": r"[^\pL\d\s]"}


@dataclass(frozen=True)
class TextShape(RowLocal):
    columns: list[str]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        return [
            by_level(table[name], np.asarray(pc.count_substring_regex(_levels(table[name]), pattern), dtype=float), 0)
            for name in self.columns
            for pattern in SHAPES.values()
        ]


@dataclass(frozen=True)
class Keywords(RowLocal):
    column: str
    words: list[str]

    def apply(self, state: None, table: Table, context: Context) -> list[Column]:
        column = table[self.column]
        padded = pc.replace_substring_regex(pc.utf8_lower(_levels(column)), r"[^\pL\pN]+", " ")
        space = pa.scalar(" ", pa.large_string())
        padded = pc.binary_join_element_wise(space, padded, space, pa.scalar("", pa.large_string()))
        return [
            by_level(column, np.asarray(pc.match_substring(padded, f" {word.lower()} "), dtype=float), 0)
            for word in self.words
        ]
