import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.metrics import METRICS, Scored
from foldwise_runtime.models.ets import Ets
from foldwise_runtime.models.global_lightgbm import GlobalLightGbm
from foldwise_runtime.models.intermittent import Intermittent
from foldwise_runtime.models.rule import Rule
from foldwise_runtime.models.theta import Theta
from foldwise_runtime.rows import Context, Labels, Rows, scaled_weights
from foldwise_runtime.series import Series
from foldwise_runtime.task import Target, Task

LAYOUT = Series("t", ("key",), "number", 1, 0, 1, 12, (12,), True)
CONTEXT = Context(Task((Target("regression"),), "rmse", series=LAYOUT), kinds={"t": "number", "key": "category"})
ETS, THETA = Ets(temperature=2, cycle=0), Theta(trend_share=0.5, season_rate=0.15)
GLOBAL = GlobalLightGbm(
    samples=5000, identities=True, rounds=50, learning_rate=0.1, leaves=8, column_share=0.5, extra_trees=False
)


def table(times):
    keys = [key for key, own in times.items() for _ in own]
    return {"key": pd.Categorical(keys), "t": np.concatenate([np.array(own, float) for own in times.values()])}


def rows(series, start=0):
    labels = np.concatenate([np.array(values, float) for values in series.values()])[:, None]
    return Rows(table({key: range(start, start + len(values)) for key, values in series.items()}), Labels(labels))


def forecast(model, series, times):
    return model.apply(model.fit(rows(series), None, CONTEXT).state, table(times), CONTEXT)[:, 0]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("last_value", [23, 23]), ("seasonal_naive", [12, 13]), ("recent_mean", [17.5, 17.5]), ("drift", [24, 25])],
)
def test_rules(rule, expected):
    assert forecast(Rule(rule=rule, cycle=0), {"a": range(24)}, {"a": [24, 25]}).tolist() == expected


def test_a_straight_trend_with_a_season_goes_on_straight():
    steps = np.arange(84)
    values = 100 + 2 * steps + 15 * np.sin(steps * np.pi / 6)
    noisy = values[:72] + np.random.default_rng(0).normal(size=72)
    assert np.abs(forecast(ETS, {"a": noisy}, {"a": steps[72:]}) - values[72:]).max() < 3


@pytest.mark.parametrize("model", [ETS, THETA, GLOBAL, Intermittent(rate=0.1, median=False)])
def test_odd_series_get_sane_forecasts(model):
    series = {
        "one": [5],
        "two": [5, 5],
        "flat": [5] * 40,
        "zero": [0] * 40,
        "negative": [-5] * 40,
        "large": [5e12] * 40,
    }
    found = forecast(model, series, {key: [40] for key in [*series, "new"]})
    assert found[:-1] == pytest.approx([5, 5, 5, 0, -5, 5e12], rel=1e-3, abs=1e-6)
    assert np.isfinite(found[-1])


@pytest.mark.parametrize("model", [ETS, THETA, GLOBAL])
def test_a_row_is_never_forecast_from_itself_or_from_later_ones(model):
    values = 50 + np.random.default_rng(0).normal(size=60)
    state = model.fit(rows({"a": values[:48]}), None, CONTEXT).state
    spoiled = model.renewed(state, rows({"a": 100 * values[48:]}, start=48), CONTEXT)
    asked = table({"a": range(48, 60)})
    assert model.apply(spoiled, asked, CONTEXT) == pytest.approx(model.apply(state, asked, CONTEXT))
    assert model.apply(spoiled, table({"a": [60]}), CONTEXT) > 1000


def test_newer_history_replaces_the_old_and_repeats_are_averaged():
    old = Panel.of(LAYOUT, table({"a": [0, 1, 2], "b": [0, 0]}), [np.array([1.0, 2, 3, 10, 20])], 9)
    panel = old.followed_by(Panel.of(LAYOUT, table({"a": [2, 4]}), [np.array([30.0, 50])], 9), 9)
    np.testing.assert_array_equal(panel.target, [[1, 2, 30, np.nan, 50], [np.nan] * 4 + [15]])


def test_metrics_match_their_definitions():
    truth, scales = np.array([1.0, 10, 7]), np.array([0.5, 4, 0])
    scored = Scored(truth, np.array([2.0, 8, 0]), scaled_weights(None, scales), scales)
    assert METRICS["mase"].score(scored) == pytest.approx((1 / 0.5 + 2 / 4) / 2)
    bounds = np.array([[0.0, 2], [4, 8], [8, 9]])
    assert METRICS["winkler"].score(Scored(truth, bounds, levels=(0.1, 0.9))) == pytest.approx((2 + 24 + 11) / 3)
    assert METRICS["pinball"].score(Scored(truth, bounds[:, 1:], levels=(0.9,))) == pytest.approx((0.1 + 1.8 + 0.2) / 3)
