import json

import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.cache import NodeCache
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.harness import Harness
from foldwise_runtime.jobs.checking import agree, shift
from foldwise_runtime.jobs.fitting import fit
from foldwise_runtime.operators import Graph
from foldwise_runtime.rows import Context

ROWS, TESTED = 400, 100
XGBOOST = {
    "rounds": 40,
    "learningRate": 0.2,
    "loss": "l2",
    "rowShare": 1,
    "columnShare": 1,
    "l2": 1,
    "categories": "native",
    "depth": 3,
    "minChildWeight": 1,
}


def harness_of(folder, columns, labels):
    folder.mkdir(exist_ok=True)
    table = pd.DataFrame(columns)
    table[:ROWS].to_parquet(folder / "train.parquet", index=False)
    table[ROWS:].to_parquet(folder / "test.parquet", index=False)
    pd.DataFrame(labels)[:ROWS].to_parquet(folder / "labels.parquet", index=False)
    for fold in range(2):
        np.save(folder / f"fold{fold}.valid.npy", np.arange(fold, ROWS, 2))
        np.save(folder / f"fold{fold}.train.npy", np.arange(1 - fold, ROWS, 2))
    np.save(folder / "validated.npy", np.ones(ROWS))
    target = {"kind": "regression", "classes": 0, "grades": []}
    task = {"targets": [target], "metric": "rmse", "topK": 0, "parts": [], "space": "raw", "loss": "l2"}
    spec = {"task": task, "seed": 0, "folds": 2, "trainRows": ROWS, "testRows": TESTED}
    (folder / "dataset.json").write_text(json.dumps(spec))

    def node(name, kind, inputs, params, given):
        shown = [{"name": column, "kind": "number"} for column in given]
        flags = {"readsLabel": bool(inputs), "perFold": bool(inputs)}
        return {"id": name, "key": name, "type": kind, "inputs": inputs, "params": params, "columns": shown, **flags}

    graph = Graph([node("data", "data.table", [], {}, columns), node("model", "model.xgboost", ["data"], XGBOOST, [])])
    data = Dataset(folder)
    return Harness(data, NodeCache(folder / "cache"), graph, Context(data.task))


def fitted(folder, **labels):
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS + TESTED)
    harness = harness_of(folder, {"x": x}, {"target0": x + random.normal(0, 0.2, len(x)), **labels})
    for fold in ("0", "1", "all"):
        fit(harness, {"fold": fold, "part": fold})
    return harness


def test_scaling_all_weights_changes_nothing(tmp_path):
    weights = np.random.default_rng(1).uniform(0.5, 2, ROWS + TESTED)
    usual, tiny, vast = (
        fitted(tmp_path / str(scale), weight=weights * scale).cache.get("model", "all", "test")
        for scale in (1, 0.001, 1e6)
    )
    assert usual.std() > 0.8
    np.testing.assert_array_equal(tiny, usual)
    np.testing.assert_array_equal(vast, usual)


@pytest.mark.parametrize("where", ["test", "valid"])
def test_a_refit_that_strays_from_its_fold_models_is_found(tmp_path, where):
    harness = fitted(tmp_path)
    assert agree(harness, {"part": "all"}) == {"agrees": True}
    for rows in ("test", "valid"):
        predictions = harness.cache.get("model", "all", rows).copy()
        predictions[:20] += 2 * (rows == where)
        harness.cache.put("model", "stray", rows, predictions)
    assert agree(harness, {"part": "stray"}) == {"agrees": False}


def test_a_column_is_shifted_only_where_validation_never_met_the_like(tmp_path):
    random, is_test = np.random.default_rng(0), np.arange(ROWS + TESTED) >= ROWS
    celsius = random.normal(15, 4, len(is_test))
    columns = {
        "same": celsius,
        "names": [f"n{row}" for row in range(len(is_test))],
        "sparse": np.where(random.random(len(is_test)) < 0.8, np.nan, celsius),
        "fahrenheit": np.where(is_test, 32 + 1.8 * celsius, celsius),
        "fraction": random.uniform(0, 100, len(is_test)) / np.where(is_test, 100, 1),
        "coded": np.where(is_test & (random.random(len(is_test)) < 0.2), 9999, celsius),
        "renamed": np.where(is_test, "b", "a"),
    }
    found = shift(harness_of(tmp_path, columns, {"target0": celsius}), {"columns": list(columns)})["shifts"]
    assert {each["column"]: each["kind"] for each in found} == {
        "fahrenheit": "outside",
        "fraction": "scale",
        "coded": "outside",
        "renamed": "unseen",
    }
