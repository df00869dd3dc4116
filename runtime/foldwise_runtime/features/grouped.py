"""Label-free features of the rows that share a value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise_runtime.aggregates import Aggregate
from foldwise_runtime.groups import Groups, group_means, per_row
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table


@dataclass(frozen=True)
class Cross:
    keys: list[list[str]]

    def fit(self, table: Table, context: Context) -> list[Groups]:
        return [Groups.fit([table[name] for name in key]) for key in self.keys]

    def apply(self, state: list[Groups], table: Table, context: Context) -> list[Column]:
        return [_crossed(groups, [table[name] for name in key]) for key, groups in zip(self.keys, state, strict=True)]


def _crossed(groups: Groups, columns: list[Column]) -> Column:
    """A combination that the fit did not have is a new level, as it would have been there, and not a gap."""
    codes, count = groups.codes(columns), groups.count
    if (unseen := codes < 0).any():
        own = [column[unseen] for column in columns]
        more = Groups.fit(own)
        codes[unseen], count = count + more.codes(own), count + more.count
    # Every model looks up every level, so a few rows get only their own.
    return pd.Categorical(codes) if len(codes) < count else pd.Categorical.from_codes(codes, pd.RangeIndex(count))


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

    def apply_new(self, state: list[tuple[Groups, Array]], kept: None, table: Table, context: Context) -> list[Column]:
        columns = []
        for name, (groups, counts) in zip(self.columns, state, strict=True):
            codes = groups.codes([table[name]])
            columns.append(Aggregate("size").of_new(per_row(counts, codes), codes, [table[name]], codes))
        return columns

    def group_keys(self, state: object, table: Table) -> dict[str, list[Column]]:
        return {name: [table[name]] for name in self.columns}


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

    def keep(self, state: GroupState, table: Table, context: Context) -> list[Aggregate]:
        codes = {key: fitted.codes([table[key]]) for key, fitted in state[0].items()}
        return [
            Aggregate.fit("mean" if each["stat"] == "offset" else each["stat"], codes[each["by"]], table[each["value"]])
            for each in self.aggregates
        ]

    def apply(self, state: GroupState, table: Table, context: Context) -> list[Column]:
        return self.apply_new(state, None, table, context)

    def apply_new(
        self, state: GroupState, kept: list[Aggregate] | None, table: Table, context: Context
    ) -> list[Column]:
        groups, statistics = state
        codes = {key: fitted.codes([table[key]]) for key, fitted in groups.items()}
        columns = []
        for index, each in enumerate(self.aggregates):
            own, values = codes[each["by"]], table[each["value"]]
            spread = per_row(statistics[index], own)
            if kept:
                spread = kept[index].of_new(spread, own, [table[each["by"]]], values)
            columns.append(values - spread if each["stat"] == "offset" else spread)
        return columns

    def group_keys(self, state: GroupState, table: Table) -> dict[str, list[Column]]:
        return {name: [table[name]] for name in state[0]}


def _statistic(stat: str, codes: Array, values: Column, count: int) -> Array:
    if stat == "distinct":
        value_codes, seen = pd.factorize(values, use_na_sentinel=False)
        return np.bincount(pd.unique(codes * len(seen) + value_codes) // len(seen), minlength=count).astype(float)
    means = group_means(codes, values, count)
    return np.sqrt(group_means(codes, (values - means[codes]) ** 2, count)) if stat == "std" else means
