import importlib.util
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.cache import pack, unpack
from foldwise_runtime.models.mlp import schedule
from foldwise_runtime.operators import Node
from foldwise_runtime.rows import Context, Labels, Rows
from foldwise_runtime.task import Target, Task

BOOSTING = {
    "rounds": 60,
    "learningRate": 0.2,
    "loss": "l2",
    "rowShare": 1,
    "columnShare": 1,
    "l2": 1,
    "categories": "native",
}
LIGHTGBM = {**BOOSTING, "leaves": 8, "minLeaf": 5, "maxBins": 63, "extraTrees": False}
DEEP = {"rounds": 60, "factors": 4, "width": 8, "l2": 0.1}
GENERAL = {
    "linear": {"l2": 1, "numberWeight": 1},
    "kernel": {"centres": 200, "bandwidth": 2, "passes": 1},
    "gaussian_process": {"centres": 200, "l2": 4},
    "mlp": {"rounds": 20, "width": 16, "depth": 1, "step": 0.01, "l2": 1},
    "random_forest": {"rounds": 20, "minLeaf": 2, "columnShare": 1},
    "extra_trees": {"rounds": 20, "minLeaf": 2, "columnShare": 1},
    "lightgbm": LIGHTGBM,
    "boosted_linear": LIGHTGBM,
    "xgboost": {**BOOSTING, "depth": 3, "minChildWeight": 1},
    "catboost": {**BOOSTING, "depth": 3, "randomStrength": 0, "combinations": 1},
}
RANKING = {
    "lightgbm_rank": LIGHTGBM,
    "fm": {"rounds": 30, "factors": 2, "outcome": 0},
    "deepfm": DEEP,
    "multitask": {**DEEP, "outcomes": [0], "outcomeWeight": 0.5},
}
TARGETS = {"regression": Target("regression"), "binary": Target("binary", 2), "multiclass": Target("multiclass", 4)}


@pytest.mark.parametrize(
    ("family", "kind"),
    [*((f, k) for f in GENERAL for k in TARGETS), *((f, k) for f in RANKING for k in ("binary", "regression"))],
)
def test_learns_through_gaps_and_an_absent_class(family, kind):
    if family in ("deepfm", "multitask") and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is installed only for those who use it")
    random = np.random.default_rng(0)
    size, colour = random.normal(size=500), random.choice(["red", "blue", None], 500)
    signal = size + (colour == "red")
    # Class 0 of the four never occurs.
    labels = {"regression": signal, "binary": signal > 0.3, "multiclass": 1 + np.searchsorted([0, 1], signal)}[kind]
    table = {"size": size, "gappy": np.where(size > 2, 1.0, np.nan), "colour": pd.Categorical(colour)}
    rows = Rows(table, Labels(labels.astype(float)[:, None], queries=np.arange(500) % 25, outcomes=signal[:, None]))
    context = Context(Task((TARGETS[kind],), "rmse"), kinds={"size": "number", "gappy": "number", "colour": "category"})
    model = Node("model", f"model.{family}", (GENERAL | RANKING)[family], [], "", True, True, {}).operator()

    train, test = rows.take(np.arange(400)), rows.take(np.arange(400, 500))
    predictions = model.apply(unpack(pack(model.fit(train, None, context).state)), test.table, context)

    assert predictions.shape == (100, TARGETS[kind].width)
    if kind == "multiclass":
        np.testing.assert_allclose(predictions.sum(axis=1), 1, atol=1e-5)
        assert (predictions.argmax(axis=1) == labels[400:]).mean() > 0.8
    else:
        assert np.corrcoef(predictions[:, 0], labels[400:])[0, 1] > 0.7


def test_the_mlp_runs_as_many_epochs_as_it_is_asked_for():
    assert [sum(epochs for epochs, _ in schedule(rounds)) for rounds in range(1, 61)] == list(range(1, 61))


def operator(family, **params):
    return Node("model", f"model.{family}", GENERAL[family] | params, [], "", True, True, {}).operator()


def numeric(table, labels):
    context = Context(Task((Target("regression"),), "rmse"), kinds=dict.fromkeys(table, "number"))
    return Rows(table, Labels(labels[:, None])), context


def test_bins_let_a_linear_model_follow_a_curve_through_gaps_and_past_its_ends():
    x = np.random.default_rng(0).uniform(-3, 3, 600)
    rows, context = numeric({"x": np.where(np.arange(600) % 50, x, np.nan)}, np.cos(2 * x))
    new = {"x": np.array([-1.5, 0, 1.5, 3.1, np.nan])}

    def predicted(**params):
        model = operator("linear", **params)
        return model.apply(model.fit(rows, None, context).state, new, context)[:, 0]

    np.testing.assert_allclose(predicted(bins=16)[:4], np.cos(2 * new["x"][:4]), atol=0.2)
    assert np.isfinite(predicted(bins=16)[4])
    assert np.ptp(predicted()[:3]) < 0.5


def test_the_mlp_stops_when_it_learns_noise_and_not_while_it_gains():
    random = np.random.default_rng(0)
    table = {f"x{index}": random.normal(size=600) for index in range(12)}
    model = operator("mlp", rounds=30, width=64, l2=0, step=0.003, stopsEarly=True)

    def rounds(labels):
        rows, context = numeric(table, labels)
        return model.fit(rows.take(np.arange(400)), rows.take(np.arange(400, 600)), context).rounds

    assert rounds(random.normal(size=600)) < [15]
    assert rounds(table["x0"] * table["x1"]) == [30]


def test_a_split_sets_apart_no_more_levels_than_it_may():
    codes = np.arange(4000) % 40
    rows = Rows({"kind": pd.Categorical(codes)}, Labels((codes % 2.0)[:, None]))
    context = Context(Task((Target("regression"),), "rmse"), kinds={"kind": "category"})

    def set_apart(**params):
        stump = operator("lightgbm", rounds=1, leaves=2, **params)
        predictions = stump.apply(stump.fit(rows, None, context).state, rows.table, context)
        return np.unique(predictions, return_counts=True)[1].min() / 100

    assert (set_apart(), set_apart(splitLevels=4)) == (20, 4)


def any_family(family, **params):
    return Node("model", f"model.{family}", (GENERAL | RANKING)[family] | params, [], "", True, True, {}).operator()


@pytest.mark.parametrize("family", [*GENERAL, "fm"])
def test_follows_the_rows_that_weigh_most(family):
    x = np.random.default_rng(0).integers(2, size=600).astype(float)
    is_heavy = np.arange(600) % 3 == 0
    _, context = numeric({"x": x}, x)
    rows = Rows({"x": x}, Labels(np.where(is_heavy, x, -x)[:, None], np.where(is_heavy, 2.9, 0.05)))
    model = any_family(family)
    low, high = model.apply(model.fit(rows, None, context).state, {"x": np.array([0.0, 1.0])}, context)[:, 0]
    # Unweighted, the difference would be -1/3.
    assert high - low > 0.6


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "catboost"])
def test_every_tree_sees_both_of_two_columns(family):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 800))
    rows, context = numeric({"a": a, "b": b}, np.sign(a * b))
    model = operator(family, columnShare=0.4)
    predictions = model.apply(model.fit(rows, None, context).state, rows.table, context)[:, 0]
    assert np.mean(np.sign(predictions) == np.sign(a * b)) > 0.9


@pytest.mark.parametrize("family", GENERAL)
def test_a_logarithm_is_turned_back_into_a_mean(family):
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    rows, context = numeric({"x": x}, 100 * np.exp(x / 2 + random.normal(size=4000)))
    model = operator(family, logTarget=True)
    fold = model.fit(rows.take(np.arange(2000)), rows.take(np.arange(2000, 4000)), context)
    refit = model.fit(rows, None, replace(context, smearing=fold.smearing))
    new = random.normal(size=2000)
    for fitted in (fold, refit):
        predicted = model.apply(fitted.state, {"x": new}, context).mean()
        assert predicted / np.mean(100 * np.exp(new / 2 + 0.5)) == pytest.approx(1, abs=0.12)


def test_trees_tell_apart_numbers_that_lie_close_together_far_from_zero():
    x = np.random.default_rng(0).uniform(0, 1000, 400)
    rows, context = numeric({"x": 1.7e12 + x}, x)
    model = operator("lightgbm")
    assert np.abs(model.apply(model.fit(rows, None, context).state, rows.table, context)[:, 0] - x).mean() < 20


def test_a_gaussian_process_ignores_the_columns_that_do_not_matter():
    random = np.random.default_rng(0)
    table = {f"x{index}": random.normal(size=400) for index in range(10)}
    rows, context = numeric(table, np.sin(3 * table["x0"]))
    model, test = operator("gaussian_process", centres=300), rows.take(np.arange(300, 400))
    predictions = model.apply(model.fit(rows.take(np.arange(300)), None, context).state, test.table, context)
    assert np.abs(predictions - test.labels.values).mean() < 0.1
