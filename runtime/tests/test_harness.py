import json

import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.cache import DamagedFile, NodeCache
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.harness import SHARED, Harness
from foldwise_runtime.operators import Graph
from foldwise_runtime.rows import Context

TRAIN, TEST = 200, 20
TASK = {
    "targets": [{"kind": "regression", "classes": 0, "grades": []}],
    **{"metric": "rmse", "topK": 0, "space": "raw", "loss": "l2", "parts": []},
}
HALVES = [(np.arange(100, 200), np.arange(100)), (np.arange(100), np.arange(100, 200))]
LABELS = np.random.default_rng(0).normal(size=TRAIN)


def spec(name, kind, inputs, params=None, columns=(), reads_label=False):
    return {
        **{"id": name, "key": name, "type": kind, "inputs": inputs, "params": params or {}},
        **{"readsLabel": reads_label, "perFold": reads_label, "columns": list(columns)},
    }


DATA = spec("data", "data.table", [], columns=[{"name": "key", "kind": "category"}])
MEANS = spec(
    "means",
    "features.target_encode",
    ["data"],
    {"columns": ["key"], "smoothing": 1},
    [{"name": "target(key)", "kind": "number"}],
    reads_label=True,
)
MODELS = [spec(name, "model.linear", ["means"], reads_label=True) for name in ("a", "b")]
STACK = spec("stack", "ensemble.stack", ["a", "b"], reads_label=True)


@pytest.fixture
def harness_for(tmp_path_factory):
    def make(nodes, labels=LABELS, folds=HALVES, **roles):
        folder = tmp_path_factory.mktemp("run")
        keys = pd.DataFrame({"key": [f"k{row % 5}" for row in range(TRAIN + TEST)]})
        keys[:TRAIN].to_parquet(folder / "train.parquet")
        keys[TRAIN:].to_parquet(folder / "test.parquet", index=False)
        pd.DataFrame({"target0": labels, **roles}).to_parquet(folder / "labels.parquet")
        for index, (train, valid) in enumerate(folds):
            np.save(folder / f"fold{index}.train.npy", train)
            np.save(folder / f"fold{index}.valid.npy", valid)
        np.save(folder / "validated.npy", np.isin(np.arange(TRAIN), np.concatenate([valid for _, valid in folds])))
        described = {"task": TASK, "seed": 0, "folds": len(folds), "trainRows": TRAIN, "testRows": TEST}
        (folder / "dataset.json").write_text(json.dumps(described))
        data = Dataset(folder)
        return Harness(data, NodeCache(folder / "nodes"), Graph(nodes), Context(data.task))

    return make


def encoded(harness):
    return harness.columns(harness.graph.last, "0")["target(key)"]


def with_outlier(row):
    return np.where(np.arange(TRAIN) == row, 1000.0, LABELS)


def test_no_feature_depends_on_a_validation_label(harness_for):
    before = encoded(harness_for([DATA, MEANS]))
    np.testing.assert_array_equal(encoded(harness_for([DATA, MEANS], with_outlier(7))), before)


def test_a_training_row_s_feature_never_depends_on_its_own_label(harness_for):
    before, after = (encoded(harness_for([DATA, MEANS], labels)) for labels in (LABELS, with_outlier(150)))
    assert after[150] == before[150]
    # A validation row and a test row of the same key learn from it alike.
    assert after[5] == after[205] > before[5] + 10


def test_nor_on_a_label_of_its_own_group(harness_for):
    groups = np.arange(TRAIN) // 10.0
    before, after = (
        encoded(harness_for([DATA, MEANS], labels, group=groups)) for labels in (LABELS, with_outlier(150))
    )
    np.testing.assert_array_equal(after[150:160], before[150:160])


def test_nor_on_a_later_label_when_time_matters(harness_for):
    times = np.arange(TRAIN, dtype=float)
    before, after = (encoded(harness_for([DATA, MEANS], labels, time=times)) for labels in (LABELS, with_outlier(150)))
    np.testing.assert_array_equal(after[100:151], before[100:151])
    assert after[195] > before[195] + 10


def test_out_of_fold_predictions_are_the_mean_over_repeats_and_leave_out_rows_never_validated(harness_for):
    folds = [(np.arange(150, 200), np.arange(100)), (np.arange(150, 200), np.arange(50, 150))]
    harness = harness_for([DATA, MEANS, MODELS[0]], folds=folds)
    for fold, value in (("0", 1.0), ("1", 3.0)):
        harness.cache.put("a", fold, "valid", np.full((100, 1), value))
    np.testing.assert_array_equal(harness.out_of_fold(harness.graph.last)[:, 0], np.repeat([1, 2, 3], 50))


def test_a_stack_s_weights_for_a_row_are_chosen_without_its_label(harness_for):
    members = LABELS[None, :, None] + np.random.default_rng(1).normal(size=(2, TRAIN, 1))

    def stacked(labels):
        harness = harness_for([DATA, MEANS, *MODELS, STACK], labels)
        for name, predictions in zip("ab", members, strict=True):
            harness.cache.put(name, SHARED, "oof", predictions)
        return harness.out_of_fold(harness.graph.last)[:, 0]

    before, after = stacked(LABELS), stacked(with_outlier(7))
    assert after[7] == before[7]
    assert not np.allclose(after, before)


def test_a_stack_is_fitted_once_for_all_the_jobs_that_need_it(harness_for):
    harness = harness_for([DATA, MEANS, *MODELS, STACK])
    for name, predictions in zip("ab", np.random.default_rng(1).normal(LABELS, size=(2, TRAIN)), strict=True):
        harness.cache.put(name, SHARED, "oof", predictions[:, None])
    (first,) = harness.final_state(harness.graph.last)
    for path in harness.cache.folder.glob("*/*.oof"):
        path.unlink()

    another = Harness(harness.data, NodeCache(harness.cache.folder), harness.graph, Context(harness.data.task))
    np.testing.assert_array_equal(another.final_state(harness.graph.last)[0].coef_, first.coef_)


def test_damaged_features_are_built_again_and_a_damaged_fit_is_named(harness_for):
    harness = harness_for([DATA, MEANS, MODELS[0]])
    means = harness.graph.nodes["means"]
    columns, state = harness.columns(means, "0"), harness.feature_state(means, "0")
    harness.cache.put("a", "0", "valid", np.zeros((100, 1)))
    for path in harness.cache.folder.glob("*/*"):
        path.write_bytes(path.read_bytes()[:-3])

    assert harness.feature_state(means, "0") == state
    np.testing.assert_array_equal(harness.columns(means, "0")["target(key)"], columns["target(key)"])
    with pytest.raises(DamagedFile, match=r"a/0\.valid"):
        harness.out_of_fold(harness.graph.last)
