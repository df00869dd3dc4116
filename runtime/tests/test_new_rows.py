import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.features.co_occurrence import CoOccurrence
from foldwise_runtime.features.grouped import Cross, Frequency, GroupStats
from foldwise_runtime.features.history import Temporal
from foldwise_runtime.features.neighbours import Neighbours
from foldwise_runtime.generated import Formula
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import stacked, take
from foldwise_runtime.task import Target, Task
from foldwise_runtime.trust.batches import FittedRows, GroupSizes

CONTEXT = Context(Task((Target("regression"),), "rmse"))
SHOP, AMOUNT = ({"op": "column", "name": name} for name in ("shop", "amount"))
OPERATORS = [
    Frequency(["shop"]),
    GroupStats(
        [{"by": "shop", "value": "amount", "stat": stat} for stat in ("mean", "std", "offset", "distinct")]
        + [{"by": "shop", "value": "item", "stat": "distinct"}]
    ),
    Formula({"op": "groupCount", "keys": [SHOP]}),
    *(
        Formula({"op": name, "keys": [SHOP], "value": AMOUNT})
        for name in ("groupMean", "groupStd", "groupMin", "groupMax", "groupRank")
    ),
    Neighbours("day", ["shop"], [{"stat": "gap", "steps": 1}, {"stat": "mean", "steps": -2, "value": "amount"}]),
    Temporal("shop", "day"),
]


def sales(seed, rows, shops):
    random = np.random.default_rng(seed)
    return {
        "shop": pd.Categorical([f"s{each}" for each in random.choice(shops, rows)]),
        "item": pd.Categorical(random.choice(list("abcdef"), rows)),
        "day": random.integers(30, size=rows).astype(float),
        "amount": np.where(random.random(rows) < 0.3, np.nan, random.integers(6, size=rows)),
    }


def as_new(operator, fitted, new):
    state = operator.fit(fitted, CONTEXT)
    kept = operator.keep(state, fitted, CONTEXT) if hasattr(operator, "keep") else None
    return np.array(operator.apply_new(state, kept, new, CONTEXT))


def as_fitted(operator, fitted, new):
    together = {name: stacked(fitted[name], new[name]) for name in fitted}
    return np.array(operator.apply(operator.fit(together, CONTEXT), together, CONTEXT))[:, len(fitted["day"]) :]


@pytest.mark.parametrize("operator", OPERATORS, ids=repr)
def test_a_new_row_gets_what_it_would_have_had_in_the_fit(operator):
    fitted, new = sales(0, 60, range(25)), sales(1, 40, range(30))
    for row in range(40):
        one = take(new, np.array([row]))
        np.testing.assert_allclose(as_new(operator, fitted, one), as_fitted(operator, fitted, one), atol=1e-7)


@pytest.mark.parametrize("operator", OPERATORS, ids=repr)
def test_the_rows_of_a_new_group_see_one_another(operator):
    fitted, new = sales(0, 60, range(25)), sales(1, 40, range(100, 110))
    np.testing.assert_allclose(as_new(operator, fitted, new), as_fitted(operator, fitted, new), atol=1e-7)


def test_a_new_combination_is_a_level_of_its_own():
    cross, new = Cross([["shop", "item"]]), sales(1, 30, [100, 101])
    (column,) = cross.apply(cross.fit(sales(0, 60, range(25)), CONTEXT), new, CONTEXT)
    assert not column.isna().any()
    assert len(column.unique()) == len(set(zip(new["shop"], new["item"], strict=True)))


def test_a_new_value_that_meets_what_a_known_one_met_gets_its_vector():
    operator, fitted = CoOccurrence("shop", "item", 5), sales(0, 300, range(25))
    known = take(fitted, np.flatnonzero(fitted["shop"] == "s3"))
    renamed = {**known, "shop": pd.Categorical(["other"] * len(known["day"]))}
    expected = operator.apply(operator.fit(fitted, CONTEXT), known, CONTEXT)
    np.testing.assert_allclose(as_new(operator, fitted, renamed), expected, atol=1e-6)


def test_the_fits_own_rows_are_known_whatever_their_codes_and_last_bits():
    fitted = {**sales(0, 200, range(25)), "price": np.random.default_rng(0).random(200).round(4)}
    again = {**fitted, "shop": fitted["shop"].reorder_categories(fitted["shop"].categories[::-1])}
    rows = FittedRows.of(fitted, [])
    assert rows.holds({**again, "price": np.nextafter(fitted["price"], 2)}).all()
    assert not rows.holds({**again, "price": fitted["price"] + 1e-6}).any()


def test_a_batch_is_too_small_only_when_its_new_groups_are():
    sizes = GroupSizes.fit("node", "0", "shop", [sales(0, 1000, range(100))["shop"]])
    assert sizes.shortfall([sales(1, 300, range(100, 130))["shop"]]) is None
    assert sizes.shortfall([sales(1, 5, range(100))["shop"]]) is None
    assert sizes.shortfall([sales(1, 1, [100])["shop"]]) == 1
    assert sizes.shortfall([sales(1, 60, range(100, 130))["shop"]]) < 3


def test_blank_keys_do_not_make_a_lone_row_seem_too_few():
    cabins = np.concatenate([np.arange(40.0), np.arange(20.0), np.arange(20.0), np.full(900, np.nan)])
    assert GroupSizes.fit("node", "0", "cabin", [cabins]).shortfall([np.array([99.0])]) is None
