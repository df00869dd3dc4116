"""Which values of one key appear with which of another says what each is like, with no label at all."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from foldwise_runtime.groups import Groups, per_row
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table


@dataclass(frozen=True)
class CoOccurrence:
    left: str
    right: str
    components: int

    def fit(self, table: Table, context: Context) -> list[tuple[Groups, Array]]:
        columns = [table[self.left], table[self.right]]
        sides = [Groups.fit([column]) for column in columns]
        codes = tuple(side.codes([column]) for side, column in zip(sides, columns, strict=True))
        counts = sparse.csr_matrix((np.ones(len(codes[0])), codes)).log1p()
        # Without this the commonest values would take up every component.
        rows, cols = (sparse.diags(np.asarray(counts.sum(axis=axis)).ravel() ** -0.5) for axis in (1, 0))
        rank = min(self.components + 1, *counts.shape)
        left, strengths, right = randomized_svd(rows @ counts @ cols, rank, n_iter=4, random_state=context.seed)
        padding = ((0, 0), (0, self.components + 1 - rank))
        # The first component only restates how common a value is.
        vectors = [normalize(np.pad(axes * strengths, padding)[:, 1:]) for axes in (left, right.T)]
        return list(zip(sides, vectors, strict=True))

    def apply(self, state: list[tuple[Groups, Array]], table: Table, context: Context) -> list[Column]:
        left, right = (
            np.array([per_row(axis, side.codes([table[name]])) for axis in vectors.T])
            for name, (side, vectors) in zip((self.left, self.right), state, strict=True)
        )
        return [*left, *right, (left * right).sum(axis=0)]
