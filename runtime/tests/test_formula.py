"""Group statistics across a fit and an apply. test/formula.test.ts covers the operators, from their source text."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.formula import apply_formula, fit_formula

NAN = np.nan
FITTED = {
    "port": pd.Categorical(["a", "a", "a", "b", None, None, "c"]),
    "fare": np.array([1, 3, NAN, 5, 6, 8, NAN]),
}
LATER = {
    "port": pd.Categorical(["a", "b", None, "c", "new", "a"], categories=["new", "c", "b", "a"]),
    "fare": np.array([2, 5, 9, 1, 1, NAN]),
}
PORT, FARE = {"op": "column", "name": "port"}, {"op": "column", "name": "fare"}


def fit_then_apply(tree: dict[str, Any], fitted: Any = FITTED, later: Any = LATER) -> Any:
    return apply_formula(tree, pickle.loads(pickle.dumps(fit_formula(tree, fitted))), later)


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        ("groupMean", [2, 5, 7, NAN, NAN, 2]),
        ("groupStd", [2**0.5, NAN, 2**0.5, NAN, NAN, 2**0.5]),
        ("groupMin", [1, 5, 6, NAN, NAN, 1]),
        ("groupMax", [3, 5, 8, NAN, NAN, 3]),
        ("groupRank", [0.5, 0.5, 1, NAN, NAN, NAN]),
    ],
)
def test_statistics_come_from_the_fitted_rows(statistic: str, expected: list[float]) -> None:
    np.testing.assert_allclose(fit_then_apply({"op": statistic, "value": FARE, "keys": [PORT]}), expected)


def test_an_unseen_group_counts_as_one() -> None:
    assert fit_then_apply({"op": "groupCount", "keys": [PORT]}).tolist() == [3, 1, 2, 1, 1, 3]


def test_a_group_may_be_keyed_by_another() -> None:
    tree = {"op": "groupMax", "value": FARE, "keys": [{"op": "groupCount", "keys": [PORT]}]}

    assert fit_then_apply(tree).tolist() == [3, 5, 8, 5, 5, 3]


def test_ranks_agree_with_pandas() -> None:
    random = np.random.default_rng(0)
    table = {"port": pd.Categorical(random.choice(list("abcde"), 500)), "fare": random.choice([*range(20), NAN], 500)}
    fares = pd.DataFrame(table).groupby("port").fare

    ranks = fit_then_apply({"op": "groupRank", "value": FARE, "keys": [PORT]}, table, table)

    np.testing.assert_allclose(ranks, (fares.rank() - 0.5) / fares.transform("count"))


@pytest.mark.parametrize("statistic", ["groupMean", "groupRank"])
def test_a_column_with_no_values_gives_no_statistics(statistic: str) -> None:
    blank = {"port": pd.Categorical([None, None]), "fare": np.array([NAN, NAN])}

    assert np.isnan(fit_then_apply({"op": statistic, "value": FARE, "keys": [PORT]}, blank)).all()
