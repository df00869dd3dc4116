"""Which rows of a batch are new, and whether the batch holds enough of each new group."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from foldwise_runtime.groups import Groups
from foldwise_runtime.harness import SHARED, part_of
from foldwise_runtime.predictor import Batch
from foldwise_runtime.tables import Array, Column, Table, is_category, row_count

# Two readers of one text may differ in a number's last bits.
IGNORED_BITS = np.uint64(12)
MIXER = np.uint64(1_000_003)
# With fewer groups than this, a new one is an unseen level, and is warned of as that.
FEWEST_GROUPS = 20
LEAST_SHORTFALL = 1.5
CHANCE = 0.1
MOST_NAMED = 3


def _hashes(table: Table, names: list[str]) -> Array:
    hashes = np.zeros(row_count(table), np.uint64)
    for name in names:
        column = table[name]
        if is_category(column):
            levels = pd.util.hash_array(np.asarray(column.categories, dtype=object), categorize=False)
            cells = np.append(levels, np.uint64(0))[column.codes]
        else:
            bits = (np.nan_to_num(column, nan=np.inf) + 0.0).view(np.uint64)
            cells = (bits + (np.uint64(1) << (IGNORED_BITS - np.uint64(1)))) >> IGNORED_BITS
        hashes = pd.util.hash_array(hashes * MIXER + cells)
    return hashes


@dataclass(frozen=True)
class FittedRows:
    """The rows of train and test, by their hashes. They already count in their groups, and must not do so twice."""

    names: list[str]
    hashes: Array

    @classmethod
    def of(cls, table: Table, left_out: Collection[str]) -> "FittedRows":
        names = [name for name in table if name not in left_out]
        return cls(names, np.sort(_hashes(table, names)))

    def holds(self, table: Table) -> Array:
        hashes = _hashes(table, self.names)
        return np.asarray(self.hashes.take(np.searchsorted(self.hashes, hashes), mode="clip") == hashes)


@dataclass(frozen=True)
class GroupSizes:
    """How many rows the groups of one key had in the fit."""

    node: str
    name: str
    groups: Groups
    # Each size, with the share of the rows that are in groups no larger.
    sizes: Array
    shares: Array
    # Geometric, over the groups.
    mean: float
    fold: str = SHARED

    @classmethod
    def fit(cls, node: str, fold: str, name: str, columns: list[Column]) -> "GroupSizes | None":
        groups = Groups.fit(columns)
        if groups.count < FEWEST_GROUPS:
            return None
        # The blank rows are one large group, beside which every real one would seem small.
        is_filled = ~np.all([pd.isna(column) for column in columns], axis=0)
        counts = np.unique(groups.codes(columns)[is_filled], return_counts=True)[1]
        sizes, times = np.unique(counts, return_counts=True)
        shares = np.cumsum(sizes * times) / counts.sum()
        return cls(node, name, groups, sizes, shares, float(np.exp(np.log(counts).mean())), fold)

    def shortfall(self, columns: list[Column]) -> float | None:
        """The mean size of a batch's new groups, if most of its rows are in those and they are surely too small."""
        unseen = self.groups.codes(columns) < 0
        if unseen.mean() <= 0.5:
            return None
        own = [column[unseen] for column in columns]
        counts = np.bincount(Groups.fit(own).codes(own))
        chances = np.append(0, self.shares)[np.searchsorted(self.sizes, counts, "right")]
        # Fisher's way of combining the groups' chances of being so small.
        chance = chdtrc(2 * len(counts), -2 * np.log(np.maximum(chances, 1e-6)).sum())
        mean = float(np.exp(np.log(counts).mean()))
        return mean if chance < CHANCE and self.mean >= LEAST_SHORTFALL * mean else None


def small_batch_warnings(all_sizes: list[GroupSizes], batch: Batch, sources: dict[str, list[str]]) -> list[str]:
    """`sources` gives the table's own columns behind a feature."""
    found: dict[str, str] = {}
    for sizes in all_sizes:
        node = batch.graph.nodes[sizes.node]
        keys = node.operator().group_keys(batch.state(node, part_of(node, sizes.fold)), batch.inputs(node, sizes.fold))
        if (mean := sizes.shortfall(keys[sizes.name])) is not None:
            names = " and ".join(f'"{name}"' for name in sources.get(sizes.name, sizes.name.split(" and ")))
            found.setdefault(
                names,
                f"The batch is too small for {names}. The model compares a row with the others of its group, "
                f"of which there were about {sizes.mean:.0f} rows in training and are {mean:.0f} here. "
                "Predict all the rows of a new group together.",
            )
    return list(found.values())[:MOST_NAMED]
