"""What the columns were like when the score was measured, so that new rows can be held against them."""

from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from foldwise_runtime.dataset import Dataset
from foldwise_runtime.tables import Array, Column, Table, is_category, level_codes, row_count, thinned
from foldwise_runtime.trust.shift import Difference, Reference, find_shift

MOST_COLUMNS = 300
MOST_FOLDS = 3
MOST_ROWS = 10_000
USUAL_VALUES = 4
# A share of the rows is warned of when it exceeds the usual one by this much, and by more than chance.
LEAST_EXCESS = 0.1
CHANCE = 0.001
# What is taken as usual for something that validation never met.
RAREST = 0.0001
LEAST_RATIO = 1.6
# Times the standard error of a size's logarithm, which falls with the root of the rows.
RATIO_ERRORS = 7
FEWEST_FOR_RANGE = 10


@dataclass(frozen=True)
class Watched:
    """What TypeScript knows of the columns."""

    # The name and kind of each that the solution reads, the most important first.
    columns: list[dict[str, str]]
    # Each side table's file, keys and columns.
    joins: list[dict[str, Any]]

    @property
    def joined(self) -> list[str]:
        return [name for join in self.joins for name in join["columns"]]


def exceeds(share: float, usual: float, rows: int) -> bool:
    return share >= usual + LEAST_EXCESS and bool(bdtrc(round(share * rows) - 1, rows, max(usual, RAREST)) < CHANCE)


def _shares(share: float, usual: float) -> str:
    return f"{share:.0%} of the rows, against {usual:.0%} in validation"


def _usual_values(column: Column) -> list[tuple[Any, float]]:
    """A few values that stand for a column, each with its share."""
    if is_category(column):
        counts = np.bincount(column.codes.astype(np.int64) + 1)
        order = np.lexsort((column.codes, -counts[column.codes.astype(np.int64) + 1]))
    else:
        order = np.argsort(column)
    values = column[order[((np.arange(USUAL_VALUES) + 0.5) * len(order) / USUAL_VALUES).astype(int)]]
    shares = pd.Series(np.asarray(values, dtype=object)).value_counts(normalize=True, dropna=False, sort=False)
    return [(value, float(share)) for value, share in shares.items()]


@dataclass(frozen=True)
class ColumnProfile:
    # None where new values are a matter of course: ids, text and dates.
    reference: Reference | None
    # The furthest that a fold's validation rows were from its training rows.
    usual: Difference
    usual_values: list[tuple[Any, float]]

    @classmethod
    def fit(cls, column: Column, kind: str, pairs: list[tuple[Array, Array]]) -> "ColumnProfile":
        sample = column[thinned(np.arange(len(column)), MOST_ROWS)]
        missing = max(float(pd.isna(each).mean()) for each in (sample, *(column[valid] for _, valid in pairs)))
        if kind not in ("number", "category"):
            return cls(None, Difference(missing), _usual_values(sample))
        # Whether a level has been seen depends on every row, and a number's range hardly does.
        fitted = [column[train if kind == "category" else thinned(train, MOST_ROWS)] for train, _ in pairs]
        found = [Reference.of(own).difference(column[valid]) for own, (_, valid) in zip(fitted, pairs, strict=True)]
        furthest = np.max([astuple(replace(each, ratio=max(each.ratio, 1 / each.ratio))) for each in found], axis=0)
        return cls(
            Reference.of(column), replace(Difference(*furthest.tolist()), missing=missing), _usual_values(sample)
        )

    def warning(self, name: str, column: Column, is_later: bool) -> str | None:
        rows, usual = len(column), self.usual
        found = self.reference.difference(column) if self.reference else Difference(float(pd.isna(column).mean()))
        if exceeds(found.missing, usual.missing, rows):
            return f'"{name}" is blank in {_shares(found.missing, usual.missing)}. Fill it in as it was for training.'
        if self.reference is None:
            return None
        if is_category(column):
            if not exceeds(found.unseen, usual.unseen, rows):
                return None
            unseen = pd.unique(np.asarray(column[level_codes(column, self.reference.levels) == -2]))[:3]
            examples = ", ".join(f'"{level[:40]}"' for level in unseen)
            return (
                f'"{name}" has values that were not seen in training (such as {examples}) in '
                f"{_shares(found.unseen, usual.unseen)}. They count as unknown. Check their spelling, or train anew."
            )
        known = max(1, int(np.count_nonzero(np.nan_to_num(column))))
        if abs(np.log(found.ratio)) > np.log(usual.ratio) + max(np.log(LEAST_RATIO), RATIO_ERRORS / np.sqrt(known)):
            times = f"{found.ratio:.3g} times larger" if found.ratio > 1 else f"{1 / found.ratio:.3g} times smaller"
            return f'"{name}" is on another scale than in training, about {times}. Check its unit.'
        # A few rows may all lie at the edge by chance, but not far beyond it.
        judged = found if rows >= FEWEST_FOR_RANGE or found.far else replace(found, outside=0)
        if find_shift(replace(judged, missing=0), [usual], is_later):
            return f'"{name}" lies outside its range in training in {found.outside:.0%} of the rows. Check its unit.'
        return None


def _unmatched(table: Table, columns: list[str]) -> Array:
    return np.asarray(np.all([pd.isna(table[name]) for name in columns], axis=0))


@dataclass(frozen=True)
class JoinProfile:
    file: str
    keys: list[str]
    columns: list[str]
    usual: float

    def warning(self, table: Table) -> str | None:
        share = float(_unmatched(table, self.columns).mean())
        if not exceeds(share, self.usual, row_count(table)):
            return None
        keys = " and ".join(f'"{key}"' for key in self.keys)
        return (
            f"{keys} matches nothing in {self.file} for {_shares(share, self.usual)}, so its columns are blank there. "
            f"Those rows need a newer {self.file}."
        )


@dataclass(frozen=True)
class Profile:
    # The most important first.
    columns: dict[str, ColumnProfile]
    joins: list[JoinProfile]
    is_later: bool

    @classmethod
    def fit(cls, data: Dataset, watched: Watched) -> "Profile":
        pairs = [(train, thinned(valid, MOST_ROWS)) for train, valid in map(data.pair, data.folds[-MOST_FOLDS:])]
        # A forecast's own history says which series are new.
        kinds = dict.fromkeys((data.task.series.time, *data.task.series.keys) if data.task.series else (), "id")
        columns = {
            each["name"]: ColumnProfile.fit(
                data.table[each["name"]][: data.train_rows], kinds.get(each["name"], each["kind"]), pairs
            )
            for each in watched.columns[:MOST_COLUMNS]
        }
        joins = []
        for join in watched.joins:
            if own := [name for name in join["columns"] if name in data.table]:
                unmatched = _unmatched(data.table, own)
                usual = max(float(unmatched[valid].mean()) for _, valid in pairs)
                joins.append(JoinProfile(join["file"], join["keys"], own, usual))
        return cls(columns, joins, data.labels.times is not None)

    def warnings(self, table: Table) -> list[str]:
        found, told = [], set[str]()
        for join in self.joins:
            if warning := join.warning(table):
                found.append(warning)
                told.update(join.columns)
        own = (
            each.warning(name, table[name], self.is_later) for name, each in self.columns.items() if name not in told
        )
        return [*found, *filter(None, own)]
