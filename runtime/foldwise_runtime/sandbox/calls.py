"""The calls that a worker makes. Each raises `GeneratedCodeError` when the code fails."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import pandas as pd

from . import feedback, wire
from .child import Order
from .code_check import check_code
from .launcher import Launcher
from .policy import GeneratedCodeError, Policy
from .warm_parent import LIBRARIES

Result = TypeVar("Result")
Context = Mapping[str, Any]

_REFUSALS_SHOWN = 8
_launcher = Launcher()


@dataclass(frozen=True)
class SandboxStatus:
    available: bool
    # Why not, as a sentence.
    reason: str | None = None


def sandbox_status() -> SandboxStatus:
    """Found out by confining a real child, once."""
    try:
        return _probe()
    except GeneratedCodeError as error:
        return SandboxStatus(False, error.message)


def run_script(code: str, train_df: pd.DataFrame, ctx: Context, policy: Policy) -> str:
    """What the script printed, with the middle left out if that was long."""
    return _call("script", code, (_renumbered(train_df), dict(ctx)), policy, lambda _header, _payload: None)[1]


def build_features(
    code: str, train_df: pd.DataFrame, target_df: pd.DataFrame, ctx: Context, policy: Policy
) -> pd.DataFrame:
    """The new columns, indexed like `target_df`: numbers and booleans as float64, strings as categories."""
    table, _ = _call("build", code, (_renumbered(train_df), _renumbered(target_df), dict(ctx)), policy, wire.read_table)
    if len(table) != len(target_df):
        raise GeneratedCodeError(
            "bad_result",
            f"build() returned {len(table)} rows for the {len(target_df)} of target_df. Return one for each, in order:"
            " drop none, and join only on keys that are unique in the other table.",
        )
    return table.set_axis(target_df.index)


def fit_model(code: str, X: pd.DataFrame, y: npt.NDArray[Any], ctx: Context, policy: Policy) -> tuple[bytes, str]:
    """The fitted state, and what was printed. Only `predict_model` may be given the state, an untrusted pickle."""
    return _call("fit", code, (_renumbered(X), np.array(y), dict(ctx)), policy, lambda _header, state: state)


def predict_model(code: str, state: bytes, X: pd.DataFrame, ctx: Context, policy: Policy) -> npt.NDArray[np.float64]:
    """Finite numbers, shaped (rows,) or (rows, outputs) as the code returned them."""
    predictions, _ = _call("predict", code, (state, _renumbered(X), dict(ctx)), policy, wire.read_array)
    if predictions.ndim not in (1, 2) or len(predictions) != len(X) or 0 in predictions.shape[1:]:
        raise GeneratedCodeError(
            "bad_result",
            f"predict() returned the shape {predictions.shape}. It must be ({len(X)},) or ({len(X)}, outputs):"
            " one row for each row of X.",
        )
    if not np.isfinite(predictions).all():
        raise GeneratedCodeError("bad_result", "predict() returned NaN or infinite values. Fill the gaps in X first.")
    return predictions


def _renumbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index(drop=True)


@functools.cache
def _probe() -> SandboxStatus:
    """Raises, so that nothing is remembered, when the probe itself did not get to run."""
    outcome = _launcher.run(Order([], timeout_seconds=60, memory_mb=256, confined=True), "probe")
    if outcome.ending != 0:
        raise GeneratedCodeError("no_sandbox", f"The sandbox did not start (its first child's end: {outcome.ending}).")
    report, _ = wire.unpack(outcome.result)
    if not report:
        return SandboxStatus(True)
    return SandboxStatus(False, f"There is no sandbox here: {report.get('noSandbox') or report['detail']}.")


def _call(
    task: str, code: str, inputs: tuple[object, ...], policy: Policy, read: Callable[[wire.Header, bytes], Result]
) -> tuple[Result, str]:
    if policy.check and (refusals := check_code(code)):
        lines = [f"line {refusal.line}: {refusal.reason}" for refusal in refusals[:_REFUSALS_SHOWN]]
        raise GeneratedCodeError("refused", "\n".join(["The code was refused and did not run.", *lines]))
    status = _probe()
    if not status.available and not policy.allow_unsandboxed:
        raise GeneratedCodeError("no_sandbox", f"{status.reason} Generated Python runs only with --allow-unsandboxed.")

    libraries = [library for library in LIBRARIES if library in code]
    order = Order(libraries, policy.timeout_seconds, policy.memory_mb, confined=status.available)
    outcome = _launcher.run(order, task, code, *inputs)
    if outcome.ending != 0 or not outcome.result:
        raise feedback.abrupt_ending(outcome, policy)
    try:
        report, payload = wire.unpack(outcome.result)
        if "raised" in report:
            failure = feedback.crash(report, code, policy)
        elif "problem" in report:
            failure = feedback.bad_result(report, policy)
        elif "noSandbox" in report:
            failure = GeneratedCodeError("crashed", "The sandbox could not confine the code, so it did not run.")
        else:
            return read(report, payload), str(outcome.output)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        # The code can write anything to the result's pipe.
        failure = GeneratedCodeError("bad_result", "The result is unreadable. Hand it back only by returning it.")
    raise failure
