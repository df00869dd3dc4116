"""Which values of one key appear with which of another says what each is like, with no label at all."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from foldwise_runtime.groups import Groups
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table

State = list[tuple[Groups, Array]]


@dataclass(frozen=True)
class CoOccurrence:
    left: str
    right: str
    components: int

    def _axes(self, table: Table, context: Context) -> tuple[list[Groups], list[Array], list[Array]]:
        """For each side: its values, their vectors, and what each adds to the vector of a value that it meets."""
        columns = [table[self.left], table[self.right]]
        sides = [Groups.fit([column]) for column in columns]
        codes = tuple(side.codes([column]) for side, column in zip(sides, columns, strict=True))
        counts = sparse.csr_matrix((np.ones(len(codes[0])), codes)).log1p()
        # Without this the commonest values would take up every component.
        rows, cols = (sparse.diags(np.asarray(counts.sum(axis=axis)).ravel() ** -0.5) for axis in (1, 0))
        rank = min(self.components + 1, *counts.shape)
        left, strengths, right = randomized_svd(rows @ counts @ cols, rank, n_iter=4, random_state=context.seed)

        def padded(axes: Array) -> Array:
            # The first component only restates how common a value is.
            return np.pad(axes, ((0, 0), (0, self.components + 1 - rank)))[:, 1:]

        vectors = [normalize(padded(axes * strengths)) for axes in (left, right.T)]
        return sides, vectors, [padded(rows @ left), padded(cols @ right.T)]

    def fit(self, table: Table, context: Context) -> State:
        sides, vectors, _ = self._axes(table, context)
        return list(zip(sides, vectors, strict=True))

    def keep(self, state: State, table: Table, context: Context) -> list[Array]:
        return self._axes(table, context)[2]

    def apply(self, state: State, table: Table, context: Context) -> list[Column]:
        return self.apply_new(state, None, table, context)

    def apply_new(self, state: State, loadings: list[Array] | None, table: Table, context: Context) -> list[Column]:
        columns = [table[self.left], table[self.right]]
        codes = [side.codes([column]) for (side, _), column in zip(state, columns, strict=True)]
        found = []
        for side, (_, vectors) in enumerate(state):
            unseen, per_row = codes[side] < 0, vectors[codes[side]]
            per_row[unseen] = np.nan
            if loadings and unseen.any():
                per_row[unseen] = _folded_in(columns[side][unseen], codes[1 - side][unseen], loadings[1 - side])
            found.append(per_row.T)
        left, right = found
        return [*left, *right, (left * right).sum(axis=0)]


def _folded_in(values: Column, met: Array, loadings: Array) -> Array:
    """The vectors of new values, from the known values that they appear with."""
    own, is_known = Groups.fit([values]).codes([values]), met >= 0
    shape = (own.max() + 1, len(loadings))
    counts = sparse.csr_matrix((np.ones(is_known.sum()), (own[is_known], met[is_known])), shape).log1p()
    vectors = normalize(counts @ loadings)
    return np.where(vectors.any(axis=1, keepdims=True), vectors, np.nan)[own]
