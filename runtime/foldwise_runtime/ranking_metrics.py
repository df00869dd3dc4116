"""Metrics of the order within each query. Ties keep the rows' order, except in GAUC, where they count half."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.tables import Array


@dataclass(frozen=True)
class Ranking:
    """Rows sorted by query, and within each from the highest score down."""

    relevance: Array
    scores: Array
    queries: Array
    # From 0 within the query.
    places: Array

    @classmethod
    def of(cls, relevance: Array, scores: Array, queries: Array) -> "Ranking":
        order = np.lexsort((-scores, queries))
        _, starts, codes = np.unique(queries[order], return_index=True, return_inverse=True)
        return cls(relevance[order], scores[order], codes, np.arange(len(order)) - starts[codes])

    def total(self, values: Array) -> Array:
        return np.bincount(self.queries, values)


# Each gives a value and a weight for every query.
def gauc(r: Ranking, _: int) -> tuple[Array, Array]:
    """Weighted by positives. A query whose rows are all alike has no AUC, and no weight."""
    is_positive = r.relevance > 0
    ties = np.cumsum((r.places == 0) | (r.scores != np.roll(r.scores, 1))) - 1
    mean_places = (np.bincount(ties, r.places) / np.bincount(ties))[ties]
    positives, negatives = r.total(is_positive), r.total(~is_positive)
    lost = r.total(mean_places * is_positive) - positives * (positives - 1) / 2
    return 1 - lost / np.maximum(positives * negatives, 1), positives * (negatives > 0)


def ndcg(r: Ranking, k: int) -> tuple[Array, Array]:
    """A row gains 2^relevance - 1. A query with nothing relevant scores 0, and counts."""

    def gain(ranking: Ranking) -> Array:
        return ranking.total((2**ranking.relevance - 1) * (ranking.places < k) / np.log2(ranking.places + 2))

    ideal = gain(Ranking.of(r.relevance, r.relevance, r.queries))
    return gain(r) / np.where(ideal > 0, ideal, 1), np.ones(len(ideal))


def gmap(r: Ranking, k: int) -> tuple[Array, Array]:
    is_hit = r.relevance > 0
    positives = r.total(is_hit)
    hits_so_far = np.cumsum(is_hit) - (np.cumsum(positives) - positives)[r.queries]
    precisions = r.total(is_hit * (r.places < k) * hits_so_far / (r.places + 1))
    return precisions / np.clip(positives, 1, k), np.ones(len(positives))


MEASURES = {measure.__name__: measure for measure in (gauc, ndcg, gmap)}


def ranking_score(
    parts: tuple[tuple[str, int], ...], relevance: Array, scores: Array, queries: Array, weights: Array | None
) -> float:
    """The mean of some measures. A query's own weight is the mean of its rows'."""
    ranking = Ranking.of(relevance, scores, queries)
    codes = np.unique(queries, return_inverse=True)[1]
    importance = 1 if weights is None else np.bincount(codes, weights) / np.bincount(codes)
    means = []
    for name, k in parts:
        values, shares = MEASURES[name](ranking, k)
        shares = shares * importance
        means.append(values @ shares / shares.sum() if shares.sum() else np.nan)
    return float(np.mean(means))
