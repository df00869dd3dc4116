"""What a child does once it is confined. Each task runs generated code and turns its result into a packet."""

import os
import pickle
import socket
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import numpy.typing as npt
import pandas as pd

from .confinement import NoSandboxError
from .wire import Packet, array_packet, table_packet

FILENAME = "<generated>"
MOST_COLUMNS = 1000

# A child names its problem by key, so that under a private policy no text of its own reaches the message.
RESULT_PROBLEMS = {
    "no_build": "The code must define build(train_df, target_df, ctx).",
    "no_fit": "The code must define fit(X, y, ctx).",
    "no_predict": "The code must define predict(model, X, ctx).",
    "not_a_table": "build() must return a pandas DataFrame of new columns.",
    "column_count": f"build() must return between 1 and {MOST_COLUMNS} columns.",
    "column_names": "build() must give each column a name of its own.",
    "column_type": "build() must return numeric, boolean or string columns. Turn dates and lists into numbers.",
    "row_order": "build() returned the rows of target_df in another order. Restore theirs with .sort_index().",
    "no_model": "fit() must return the fitted model.",
    "unpicklable": "What fit() returns must be picklable.",
    "not_numbers": "predict() must return an array of numbers.",
}


class BadResultError(Exception):
    def __init__(self, problem: str, detail: str = "") -> None:
        self.problem = problem
        self.detail = detail


def probe() -> Packet:
    """Tries one thing that Landlock should deny and one that seccomp should."""
    attempts: dict[str, Callable[[], object]] = {"list /": lambda: os.listdir("/"), "make a socket": socket.socket}
    for name, attempt in attempts.items():
        try:
            attempt()
        except PermissionError:
            continue
        raise NoSandboxError(f"a confined process could still {name}")
    return {}, b""


def script(code: str, train_df: pd.DataFrame, ctx: dict[str, Any]) -> Packet:
    # Nobody can widen the window of a script that has ended, so pandas should not fold columns away.
    pd.set_option("display.width", 160, "display.max_columns", 60)
    try:
        _load(code, "__main__", train_df=train_df, df=train_df, ctx=ctx)
    except SystemExit as ending:
        if ending.code:
            raise
    return {}, b""


def build(code: str, train_df: pd.DataFrame, target_df: pd.DataFrame, ctx: dict[str, Any]) -> Packet:
    result = _function(_load(code), "build")(train_df, target_df, ctx)
    if isinstance(result, pd.Series):
        result = result.to_frame()
    if not isinstance(result, pd.DataFrame):
        raise BadResultError("not_a_table", f"It returned {type(result).__name__}.")
    if not 1 <= result.shape[1] <= MOST_COLUMNS:
        raise BadResultError("column_count", f"It returned {result.shape[1]}.")
    names = pd.Index([str(name) for name in result.columns])
    if names.has_duplicates:
        raise BadResultError("column_names", f"{names[names.duplicated()][0]!r} is repeated.")
    if _is_shuffled(result.index):
        raise BadResultError("row_order")
    return table_packet({name: _plain_column(name, result.iloc[:, place]) for place, name in enumerate(names)})


def fit(code: str, features: pd.DataFrame, labels: npt.NDArray[Any], ctx: dict[str, Any]) -> Packet:
    module = _load(code)
    # Looked for now, so that no fit is wasted on code that could never predict.
    _function(module, "predict")
    model = _function(module, "fit")(features, labels, ctx)
    if model is None:
        raise BadResultError("no_model", "It returned None.")
    try:
        return {}, cloudpickle.dumps(model)
    except (TypeError, pickle.PicklingError) as error:
        raise BadResultError("unpicklable", f"{error}.") from error


def predict(code: str, state: bytes, features: pd.DataFrame, ctx: dict[str, Any]) -> Packet:
    # The code runs first, because the state refers to its classes by name.
    result = _function(_load(code), "predict")(pickle.loads(state), features, ctx)
    try:
        return array_packet(np.asarray(result, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise BadResultError("not_numbers", f"{error}.") from error


TASKS: dict[str, Callable[..., Packet]] = {task.__name__: task for task in (probe, script, build, fit, predict)}


def _load(code: str, name: str = "generated", **variables: object) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(np=np, pd=pd, **variables)
    exec(compile(code, FILENAME, "exec"), vars(module))
    return module


def _function(module: ModuleType, name: str) -> Any:
    function = getattr(module, name, None)
    if not callable(function):
        raise BadResultError(f"no_{name}")
    return function


def _is_shuffled(index: pd.Index) -> bool:
    """Inputs are indexed 0, 1, 2..., so the same numbers in another order betray a sort that was not undone."""
    if not pd.api.types.is_integer_dtype(index) or index.is_monotonic_increasing:
        return False
    return bool(index.sort_values().equals(pd.RangeIndex(len(index))))


def _plain_column(name: str, column: pd.Series) -> npt.NDArray[np.float64] | pd.Categorical:
    holds = pd.api.types.infer_dtype(column)
    if holds in ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty"):
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    if holds in ("string", "categorical"):
        # The levels are spelled, not the cells: those turn from 1 to 1.0 as soon as one is missing.
        return pd.Categorical(column).rename_categories(str)
    raise BadResultError("column_type", f"{name!r} holds {holds} values.")
