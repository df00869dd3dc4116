import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.features.neighbours import Neighbours
from foldwise_runtime.rows import Context
from foldwise_runtime.task import Target, Task

CONTEXT = Context(Task((Target("regression"),), "rmse"))
MEASURES = [
    {"stat": stat, "steps": steps, **({"value": "amount"} if stat in ("mean", "offset") else {})}
    for stat in ("count", "gap", "mean", "offset")
    for steps in (-40, -2, -1, 0, 1, 3)
]


def log(random, rows, shops):
    def gappy(values):
        return np.where(random.random(rows) < 0.1, np.nan, values)

    return {
        "day": gappy(random.integers(25, size=rows)),
        "shop": pd.Categorical(random.choice(shops, rows)),
        "amount": gappy(random.normal(size=rows)),
    }


def spelled_out(known, row, by, measure):
    if np.isnan(row.day):
        return np.nan
    others = known[known.day.notna() & ((known.shop.astype(str) == row.shop) if by else True)]
    days, steps = np.unique(others.day), measure["steps"]
    days = days[days > row.day][:steps] if steps > 0 else days[days < row.day][steps:] if steps else [row.day]
    around = others[others.day.isin(days)]
    return {
        "count": max(len(around), steps == 0),
        "gap": (around.day - row.day).abs().max(),
        "mean": around.amount.mean(),
        "offset": row.amount - around.amount.mean(),
    }[measure["stat"]]


@pytest.mark.parametrize("by", [[], ["shop"]])
@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_a_plain_search_on_known_rows_and_new_ones(seed, by):
    random = np.random.default_rng(seed)
    known, new = log(random, 25, ["a", "b"]), log(random, 10, ["b", "unseen"])
    operator = Neighbours("day", by, MEASURES)
    state = operator.fit(known, CONTEXT)
    for table in (known, new):
        rows = list(pd.DataFrame(table).itertuples())
        expected = [[spelled_out(pd.DataFrame(known), row, by, each) for row in rows] for each in MEASURES]
        np.testing.assert_allclose(operator.apply(state, table, CONTEXT), expected, atol=1e-9)
