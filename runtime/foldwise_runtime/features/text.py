"""Bags of n-grams, and their dense summaries for models that cannot take sparse input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Array, Column, Table, row_count, strings

BUCKETS = 2**20
MOST_FITTED_ROWS = 30_000


def _fitted_rows(count: int) -> Array:
    return np.arange(0, count, -(-count // MOST_FITTED_ROWS))


@dataclass(frozen=True)
class Tfidf:
    """Hashed, so that the state is two arrays and not a vocabulary of the user's words."""

    column: str
    unit: str
    max_terms: int

    def _counts(self, column: Column) -> Any:
        settings: dict[str, Any] = {"analyzer": "char_wb", "ngram_range": (3, 4)}
        if self.unit == "word":
            settings = {"ngram_range": (1, 2), "token_pattern": r"\w+"}
        hasher = HashingVectorizer(n_features=BUCKETS, alternate_sign=False, norm=None, dtype=np.float32, **settings)
        _, first, positions = np.unique(column.codes, return_index=True, return_inverse=True)
        return hasher.transform(strings(column[first]))[positions]

    def fit(self, table: Table, context: Context) -> tuple[Array, Array]:
        counts = self._counts(table[self.column][_fitted_rows(row_count(table))])
        documents = np.bincount(counts.indices, minlength=BUCKETS)
        kept = np.argsort(-documents, kind="stable")[: np.clip((documents > 1).sum(), 1, self.max_terms)]
        return kept, (1 + np.log((1 + counts.shape[0]) / (1 + documents[kept]))).astype(np.float32)

    def apply(self, state: tuple[Array, Array], table: Table, context: Context) -> list[Column]:
        kept, rarity = state
        counts = self._counts(table[self.column])[:, kept]
        counts.data = 1 + np.log(counts.data)
        return [sparse.csr_matrix(normalize(counts @ sparse.diags(rarity)))]


@dataclass(frozen=True)
class Svd:
    column: str
    components: int

    def fit(self, table: Table, context: Context) -> Array:
        matrix = table[self.column][_fitted_rows(row_count(table))]
        rank = min(self.components, *matrix.shape)
        axes = randomized_svd(matrix, rank, n_iter=2, random_state=context.seed)[2]
        return np.pad(axes, ((0, self.components - rank), (0, 0)))

    def apply(self, axes: Array, table: Table, context: Context) -> list[Column]:
        return list(np.ascontiguousarray((table[self.column] @ axes.T).T))
