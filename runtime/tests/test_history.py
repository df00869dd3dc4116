import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.features.history import Affinity, DurationBuckets, KeyHistory, Lags, Temporal
from foldwise_runtime.features.target_encoding import TargetEncode
from foldwise_runtime.rows import Context, Labels, Rows
from foldwise_runtime.tables import take
from foldwise_runtime.task import Target, Task

CONTEXT = Context(Task((Target("regression"),), "rmse"))
HISTORY = {"time": "day", "outcomes": [0], "smoothing": 2.0}
CAUSAL = [
    KeyHistory(key="user", **HISTORY),
    Affinity(user="user", categories=["genre", "length"], **HISTORY),
    DurationBuckets(user="user", categories=["length"], edges=[2, 5], **HISTORY),
    Lags(series=["user"], time="day", lags=[1, 3], windows=[1, 4]),
]


def log(random, rows=150):
    """Few days, so that many rows tie in time."""
    day = random.integers(12, size=rows).astype(float)
    table = {
        "day": np.where(random.random(rows) < 0.03, np.nan, day),
        "user": random.integers(6, size=rows).astype(float),
        "genre": pd.Categorical(random.choice(["a", "b", None], rows)),
        "length": random.integers(8, size=rows).astype(float),
    }
    return table, Labels(random.normal(size=(rows, 1)), times=day, outcomes=random.normal(size=(rows, 1)))


def altered_from(labels, is_later, random):
    values, outcomes = (
        np.where(is_later[:, None], 9 * random.normal(size=v.shape), v) for v in (labels.values, labels.outcomes)
    )
    return Labels(values, times=labels.times, outcomes=outcomes)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("operator", CAUSAL, ids=lambda operator: type(operator).__name__)
def test_no_label_or_outcome_changes_a_row_that_is_not_strictly_later(operator, seed):
    random = np.random.default_rng(seed)
    table, labels = log(random)
    cut = random.integers(1, 8)

    def features(given):
        return np.array(operator.apply(operator.fit(Rows(table, given), CONTEXT), table, CONTEXT))

    before, after = features(labels), features(altered_from(labels, ~(table["day"] < cut), random))
    is_early = ~(table["day"] > cut)
    np.testing.assert_allclose(after[:, is_early], before[:, is_early], atol=1e-9)
    assert not np.allclose(after[:, ~is_early], before[:, ~is_early], equal_nan=True)


@pytest.mark.parametrize("seed", range(10))
def test_cross_fitting_by_time_serves_a_row_from_strictly_earlier_ones(seed):
    _, labels = log(np.random.default_rng(seed))
    splits = labels.cross_fit_splits(seed)
    assert len(splits) > 3
    assert all(labels.times[fitted_on].max() < labels.times[holdout].min() for fitted_on, holdout in splits)


def test_cross_fitting_hides_a_row_s_own_label():
    random = np.random.default_rng(0)
    rows = Rows({"name": pd.Categorical(np.arange(100).astype(str))}, Labels(random.normal(size=(100, 1))))
    operator = TargetEncode(["name"], 0.01)
    for fitted_on, holdout in rows.labels.cross_fit_splits(0):
        (encoded,) = operator.apply(operator.fit(rows.take(fitted_on), CONTEXT), take(rows.table, holdout), CONTEXT)
        np.testing.assert_allclose(encoded, rows.labels.values[fitted_on].mean(), rtol=1e-5)


def test_worked_example():
    table = {"day": np.array([1.0, 2, 2, 5]), "user": np.zeros(4)}
    rows = Rows(table, Labels(np.array([[10.0], [20], [40], [99]])))

    def features(operator, fitted_on=rows):
        return np.array(operator.apply(operator.fit(fitted_on, CONTEXT), table, CONTEXT))

    history = KeyHistory(key="user", time="day", outcomes=[], smoothing=1)
    np.testing.assert_allclose(features(history), [[0, 1, 1, 3], [np.nan, 10, 10, 70 / 3]])
    np.testing.assert_allclose(features(Lags([], "day", [3], [2])), [[np.nan, np.nan, np.nan, 30]])
    expected = [[0, 1, 1, 3], [np.nan, 1, 1, 3], [np.nan, 1, 1, 4], [1, 2, 2, 1]]
    np.testing.assert_allclose(features(Temporal("user", "day"), table), expected)
