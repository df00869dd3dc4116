"""Evaluates, on whole columns, a formula that src/solution/formula has checked and lowered to a tree.

The operators follow JavaScript, in which formulas are written, except that every infinity becomes NaN as it arises.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from foldwise_runtime.aggregates import Aggregate
from foldwise_runtime.groups import Groups, per_row
from foldwise_runtime.tables import Array, Column, Table, by_level, finite, level_codes, row_count

Tree: TypeAlias = Mapping[str, Any]


def _truthy(values: Array) -> Array:
    return np.asarray((values != 0) & ~np.isnan(values))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
    "**": lambda base, power: np.where(np.isnan(base + power), np.nan, base**power),
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "&&": lambda left, right: np.where(_truthy(left), right, left),
    "||": lambda left, right: np.where(_truthy(left), left, right),
    "??": lambda left, right: np.where(np.isnan(left), right, left),
    "!": lambda values: ~_truthy(values),
    "if": lambda test, then, otherwise: np.where(_truthy(test), then, otherwise),
    "negate": np.negative,
    "round": lambda values: np.floor(values + 0.5),
    "min": lambda *columns: reduce(np.minimum, columns),
    "max": lambda *columns: reduce(np.maximum, columns),
    "isMissing": pd.isna,
    **{name: getattr(np, name) for name in ("log1p", "log", "sqrt", "abs", "exp", "floor", "ceil", "sin", "cos")},
}
_AGGREGATES = {"groupCount": "size", "groupMean": "mean", "groupStd": "std", "groupMin": "min", "groupMax": "max"}
_STATS = {**_AGGREGATES, "groupStd": "sample_std", "groupRank": "rank"}


@dataclass(frozen=True)
class _Ranks:
    """The fitted values of every group, as one sorted array of (group, place among all distinct values)."""

    distinct: Array
    keys: Array

    @classmethod
    def fit(cls, codes: Array, values: Array) -> "_Ranks":
        known = ~np.isnan(values)
        distinct = np.unique(values[known])
        return cls(distinct, np.sort(_rank_keys(distinct, codes[known], values[known])))

    def apply(self, codes: Array, values: Array) -> Array:
        """The share of its group that lies below each value, with ties counted as half."""
        keys, span = _rank_keys(self.distinct, codes, values), 2 * len(self.distinct) + 1
        start, end = self.keys.searchsorted(codes * span), self.keys.searchsorted((codes + 1) * span)
        middle = (self.keys.searchsorted(keys, "left") + self.keys.searchsorted(keys, "right")) / 2
        return np.where(np.isnan(values), np.nan, (middle - start) / (end - start))


def _rank_keys(distinct: Array, codes: Array, values: Array) -> Array:
    # Odd for one of the distinct values, even for the gaps around them.
    places = distinct.searchsorted(values, "left") + distinct.searchsorted(values, "right")
    return np.asarray(codes * (2 * len(distinct) + 1) + places)


# For each group function in the tree, by its JSON: its groups, and their ranks or their one statistic each.
FormulaState: TypeAlias = dict[str, tuple[Groups, _Ranks | Array]]
# By the same names, what lets a new row join them.
Kept: TypeAlias = Mapping[str, Aggregate]


def fit_formula(tree: Tree, table: Table) -> FormulaState:
    """The group statistics of `table`. Empty for a formula that reads only its own row."""
    state: FormulaState = {}
    for node in _group_functions(tree):
        keys = _keys(node, table, state, {})
        groups = Groups.fit(keys)
        codes = groups.codes(keys)
        values = _values(node, codes, table, state, {})
        if node["op"] == "groupRank":
            state[_name(node)] = groups, _Ranks.fit(codes, values)
        else:
            state[_name(node)] = groups, pd.Series(values).groupby(codes).agg(_AGGREGATES[node["op"]]).to_numpy(float)
    return state


def keep_formula(tree: Tree, state: FormulaState, table: Table) -> Kept:
    kept = {}
    for node in _group_functions(tree):
        codes = state[_name(node)][0].codes(_keys(node, table, state, {}))
        kept[_name(node)] = Aggregate.fit(_STATS[node["op"]], codes, _values(node, codes, table, state, {}))
    return kept


def apply_formula(tree: Tree, state: FormulaState, table: Table, kept: Kept | None = None) -> Array:
    """One float64 for each row. With `kept`, the rows are new, and count themselves in their groups."""
    return np.asarray(_evaluate(tree, table, state, kept or {}))


def group_columns(tree: Tree) -> list[list[str]]:
    """The keys of each group function that groups by plain columns."""
    plain = [node["keys"] for node in _group_functions(tree) if all(key["op"] == "column" for key in node["keys"])]
    return [[key["name"] for key in keys] for keys in plain]


def _group_functions(node: Tree) -> Iterator[Tree]:
    """Inner ones first: an outer one may be keyed by them."""
    has_value = "keys" in node and "value" in node
    for inner in (*node.get("args", ()), *node.get("keys", ()), *([node["value"]] if has_value else ())):
        yield from _group_functions(inner)
    if "keys" in node:
        yield node


def _keys(node: Tree, table: Table, state: FormulaState, kept: Kept) -> list[Column]:
    return [_evaluate(key, table, state, kept) for key in node["keys"]]


def _values(node: Tree, codes: Array, table: Table, state: FormulaState, kept: Kept) -> Column:
    return _evaluate(node["value"], table, state, kept) if "value" in node else codes


def _name(node: Tree) -> str:
    return json.dumps(node, sort_keys=True)


def _evaluate(node: Tree, table: Table, state: FormulaState, kept: Kept) -> Column:
    with np.errstate(all="ignore"):
        values = _compute(node, table, state, kept)
    return values if isinstance(values, pd.Categorical) else finite(np.asarray(values, dtype=np.float64))


def _compute(node: Tree, table: Table, state: FormulaState, kept: Kept) -> Column:
    match node:
        case {"op": "column", "name": name}:
            return table[name]
        case {"op": "number" | "missing"}:
            return np.full(row_count(table), node.get("value", np.nan), dtype=np.float64)
        case {"op": operation, "args": arguments}:
            return _OPERATIONS[operation](*(_evaluate(argument, table, state, kept) for argument in arguments))
        case {"op": "length", "column": name}:
            return _by_text(table[name], len, missing=np.nan)
        case {"op": "contains", "column": name, "text": text}:
            return _by_text(table[name], lambda level: text.casefold() in level.casefold(), missing=0)
        case {"op": "textIs", "column": name, "text": text}:
            return _by_text(table[name], lambda level: level == text, missing=0)
        case {"op": "sameText", "columns": [one, other]}:
            return (table[one].codes >= 0) & (table[one].codes == level_codes(table[other], table[one].categories))
        case {"op": operation, "keys": _}:
            groups, fitted = state[_name(node)]
            keys = _keys(node, table, state, kept)
            codes = groups.codes(keys)
            values = _values(node, codes, table, state, kept)
            if isinstance(fitted, _Ranks):
                found = fitted.apply(codes, values)
            else:
                found = per_row(fitted, codes, unseen=1 if operation == "groupCount" else np.nan)
            return kept[_name(node)].of_new(found, codes, keys, values) if kept else found
    raise ValueError(f"This is not a node of a formula: {node}")


def _by_text(column: Column, measure: Callable[[str], float], *, missing: float) -> Array:
    return by_level(column, np.array([measure(str(level)) for level in column.categories.tolist()], float), missing)
