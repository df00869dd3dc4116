"""What generated code can do, and what it is told when it fails."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.sandbox import (
    GeneratedCodeError,
    Policy,
    build_features,
    fit_model,
    predict_model,
    run_script,
)

POLICY = Policy(timeout_seconds=60, memory_mb=1024, allow_unsandboxed=True)
MARKER = "cell-marker"
TRAIN = pd.DataFrame(
    {
        "fare (£)": np.linspace(1, 60, 60),
        "port": pd.Categorical([MARKER, "b", None] * 20),
        "boarded": pd.date_range("2020-01-01", periods=60),
    }
)
TARGET = TRAIN.iloc[30:33]
LABELS = (TRAIN["fare (£)"] > 30).to_numpy(dtype=float)


def building(expression: str) -> str:
    return f"def build(train_df, target_df, ctx):\n    return {expression}"


def build_failure(code: str, policy: Policy = POLICY) -> GeneratedCodeError:
    with pytest.raises(GeneratedCodeError) as caught:
        build_features(code, TRAIN, TARGET, {}, policy)
    return caught.value


def test_a_script_sees_the_table_and_prints() -> None:
    code = "print(ctx['target'], train_df['fare (£)'].max(), train_df.boarded.dt.year.max(), '✓')\nraise SystemExit"

    assert run_script(code, TRAIN, {"target": "y"}, POLICY) == "y 60.0 2020 ✓\n"


def test_features_come_back_as_numbers_and_categories() -> None:
    code = building(
        """pd.DataFrame({
        "ratio": target_df["fare (£)"] / [1, 0, len(train_df)],
        "early": target_df.boarded.dt.day < 2,
        "count": pd.array([1, None, 3], dtype="Int64"),
        "flag": [True, None, False],
        "initial": target_df.port.str[0],
        7: pd.cut(target_df["fare (£)"], [0, 31, 32]),
    })"""
    )
    expected = {
        "ratio": [31, np.nan, 0.55],
        "early": [0.0, 1.0, 0.0],
        "count": [1, np.nan, 3],
        "flag": [1, np.nan, 0],
        "initial": pd.Categorical(["c", "b", None]),
        "7": pd.Categorical(["(0, 31]", "(31, 32]", None]),
    }

    features = build_features(code, TRAIN, TARGET, {}, POLICY)

    pd.testing.assert_frame_equal(features, pd.DataFrame(expected, index=TARGET.index))


def test_rows_that_were_sliced_away_do_not_reach_the_code() -> None:
    table = pd.DataFrame({"label": ["seen", "also seen", "held out"]})
    code = "import pickle; print(b'held out' in pickle.dumps(train_df), list(train_df.label))"

    assert run_script(code, table.iloc[:2], {}, replace(POLICY, check=False)) == "False ['seen', 'also seen']\n"


@pytest.mark.parametrize(
    ("imports", "estimator"),
    [
        ("from sklearn.ensemble import RandomForestClassifier as M", "M(10, n_jobs=-1)"),
        ("from sklearn.ensemble import HistGradientBoostingClassifier as M", "M(max_iter=10, min_samples_leaf=2)"),
        ("from sklearn.linear_model import LogisticRegressionCV as M", "M(Cs=2, cv=2, n_jobs=2)"),
        ("from lightgbm import LGBMClassifier as M", "M(n_estimators=10, min_child_samples=2)"),
        ("from xgboost import XGBClassifier as M", "M(n_estimators=10)"),
        ("from catboost import CatBoostClassifier as M", "M(iterations=10)"),
    ],
)
def test_the_model_libraries_run_inside(imports: str, estimator: str) -> None:
    code = f"""{imports}
def fit(X, y, ctx):
    return {estimator}.fit(X[["fare (£)"]].to_numpy(), y)
def predict(model, X, ctx):
    return model.predict_proba(X[["fare (£)"]].to_numpy())
"""
    state = fit_model(code, TRAIN, LABELS, {}, POLICY)[0]

    assert predict_model(code, state, TRAIN.iloc[[0, -1]], {}, POLICY).argmax(axis=1).tolist() == [0, 1]


def test_a_state_keeps_the_codes_own_classes_and_means_nothing_outside() -> None:
    code = """
from __future__ import annotations
from dataclasses import dataclass
@dataclass
class Mean:
    value: float
def fit(X, y, ctx):
    return Mean(y.mean()), lambda value: value * ctx["scale"]
def predict(model, X, ctx):
    mean, scale = model
    assert isinstance(mean, Mean)
    return [scale(mean.value)] * len(X)
"""
    state = fit_model(code, TRAIN, LABELS, {"scale": 4}, POLICY)[0]

    assert predict_model(code, state, TARGET, {}, POLICY).tolist() == [2, 2, 2]
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(state)


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("x = 1", "must define build("),
        (building("None"), "It returned NoneType"),
        (building("train_df[['port']]"), "60 rows for the 3 of target_df"),
        (building("target_df[[]]"), "between 1 and 1000 columns"),
        (building("target_df[['port', 'port']]"), "'port' is repeated"),
        (building("target_df[['boarded']]"), "'boarded' holds datetime64 values"),
        (building("target_df[['port']].sort_values('port')"), "another order"),
    ],
)
def test_wrong_features_get_advice(code: str, advice: str) -> None:
    error = build_failure(code)

    assert error.kind == "bad_result"
    assert advice in str(error)


@pytest.mark.parametrize(
    ("model", "predictions", "advice"),
    [
        ("None", "0", "must return the fitted model"),
        ("(row for row in X)", "0", "must be picklable"),
        ("1", "np.zeros((2, 3))", r"shape \(2, 3\). It must be \(3,\)"),
        ("1", "['yes'] * 3", "array of numbers"),
        ("1", "[0, np.nan, 1]", "NaN or infinite"),
    ],
)
def test_wrong_models_get_advice(model: str, predictions: str, advice: str) -> None:
    code = f"def fit(X, y, ctx): return {model}\ndef predict(model, X, ctx): return {predictions}"

    with pytest.raises(GeneratedCodeError, match=advice) as caught:
        predict_model(code, fit_model(code, TRAIN, LABELS, {}, POLICY)[0], TARGET, {}, POLICY)
    assert caught.value.kind == "bad_result"


def test_refused_code_does_not_run() -> None:
    error = build_failure("raise ValueError\nimport os")

    assert error.kind == "refused"
    assert "line 2: `os` may not be imported" in str(error)


def test_a_traceback_is_reduced_to_the_codes_own_lines() -> None:
    error = build_failure("def deck(frame):\n    return frame['cabin']\n" + building("deck(target_df)"))

    assert error.kind == "crashed"
    assert str(error) == "line 4: return deck(target_df)\nline 2: return frame['cabin']\nKeyError: 'cabin'"
    assert pickle.loads(pickle.dumps(error)).kind == "crashed"


@pytest.mark.parametrize(
    ("expression", "told"),
    [
        ("float(train_df.port[0])", "line 2: return float(train_df.port[0])\nValueError"),
        ("(_ for _ in ()).throw(type(train_df.port[0], (KeyError,), {}))", "KeyError"),
        ("pd.DataFrame({train_df.port[0]: target_df.boarded})", "numeric, boolean or string"),
        ("print(train_df[:1]) or __import__('os').abort()", "without a result"),
    ],
)
def test_a_private_failure_holds_no_cell(expression: str, told: str) -> None:
    unchecked = replace(POLICY, check=False)
    assert MARKER in str(build_failure(building(expression), unchecked))

    message = str(build_failure(building(expression), replace(unchecked, private=True)))

    assert MARKER not in message
    assert told in message
