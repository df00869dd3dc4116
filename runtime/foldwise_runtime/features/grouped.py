"""Label-free features of the rows that share a value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise_runtime.groups import Groups, group_means, per_row
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table


@dataclass(frozen=True)
class Cross:
    keys: list[list[str]]

    def fit(self, table: Table, context: Context) -> list[Groups]:
        return [Groups.fit([table[name] for name in key]) for key in self.keys]

    def apply(self, state: list[Groups], table: Table, context: Context) -> list[Column]:
        return [
            pd.Categorical.from_codes(groups.codes([table[name] for name in key]), pd.RangeIndex(groups.count))
            for key, groups in zip(self.keys, state, strict=True)
        ]


def raw_categorical(columns: list[str]) -> Cross:
    return Cross([[name] for name in columns])


@dataclass(frozen=True)
class Frequency:
    columns: list[str]

    def fit(self, table: Table, context: Context) -> list[tuple[Groups, Array]]:
        fitted = [Groups.fit([table[name]]) for name in self.columns]
        return [(g, np.bincount(g.codes([table[name]]))) for name, g in zip(self.columns, fitted, strict=True)]

    def apply(self, state: list[tuple[Groups, Array]], table: Table, context: Context) -> list[Column]:
        return [
            per_row(counts, groups.codes([table[name]]), unseen=1.0)
            for name, (groups, counts) in zip(self.columns, state, strict=True)
        ]


GroupState = tuple[dict[str, Groups], list[Array]]


@dataclass(frozen=True)
class GroupStats:
    aggregates: list[dict[str, str]]

    def fit(self, table: Table, context: Context) -> GroupState:
        groups = {key: Groups.fit([table[key]]) for key in {each["by"] for each in self.aggregates}}
        codes = {key: fitted.codes([table[key]]) for key, fitted in groups.items()}
        statistics = [
            _statistic(each["stat"], codes[each["by"]], table[each["value"]], groups[each["by"]].count)
            for each in self.aggregates
        ]
        return groups, statistics

    def apply(self, state: GroupState, table: Table, context: Context) -> list[Column]:
        groups, statistics = state
        codes = {key: fitted.codes([table[key]]) for key, fitted in groups.items()}
        columns = []
        for each, statistic in zip(self.aggregates, statistics, strict=True):
            spread = per_row(statistic, codes[each["by"]])
            columns.append(table[each["value"]] - spread if each["stat"] == "offset" else spread)
        return columns


def _statistic(stat: str, codes: Array, values: Column, count: int) -> Array:
    if stat == "distinct":
        value_codes, seen = pd.factorize(values, use_na_sentinel=False)
        return np.bincount(pd.unique(codes * len(seen) + value_codes) // len(seen), minlength=count).astype(float)
    means = group_means(codes, values, count)
    return np.sqrt(group_means(codes, (values - means[codes]) ** 2, count)) if stat == "std" else means
