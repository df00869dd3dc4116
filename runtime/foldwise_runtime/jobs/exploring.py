"""Jobs that show an author the data. None of them shows a row that is kept aside."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.generated import labelled_frame
from foldwise_runtime.harness import Harness
from foldwise_runtime.losses import row_losses
from foldwise_runtime.sandbox import Policy, run_script, sandbox_status
from foldwise_runtime.tables import Array, take, thinned
from foldwise_runtime.trust.errors import worst_segments

MOST_ROWS = 200_000
MOST_SLICED_ROWS = 30_000


def _frame(harness: Harness, rows: Array, targets: list[str]) -> pd.DataFrame:
    context = replace(harness.base, kinds=next(iter(harness.graph.nodes.values())).columns)
    return labelled_frame(harness.labelled(harness.data.table, rows), targets, context)


def _shown_validated(harness: Harness, most: int) -> tuple[Array, Array]:
    """Some of the validated rows that may be shown, and their out-of-fold predictions."""
    data = harness.data
    places = thinned(np.flatnonzero(~data.is_aside[data.validated]), most)
    return data.validated[places], harness.out_of_fold(harness.graph.last)[places]


def script(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    frame = _frame(harness, thinned(np.flatnonzero(~harness.data.is_aside), MOST_ROWS), job["targets"])
    return {"output": run_script(job["code"], frame, {"targets": job["targets"]}, Policy(**harness.base.sandbox))}


def analyse(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Runs a script on rows with their target and its out-of-fold `prediction`."""
    task, (rows, predictions) = harness.data.task, _shown_validated(harness, MOST_ROWS)
    block, frame = task.split(predictions)[0], _frame(harness, rows, job["targets"])
    added = {"prediction": task.from_space(block[:, 0])}
    if task.targets[0].kind == "multiclass":
        added = {"prediction": block.argmax(axis=1)} | {f"prediction_{code}": each for code, each in enumerate(block.T)}
    frame = frame.rename(columns={name: f"{name}_given" for name in added}).assign(**added)
    return {"output": run_script(job["code"], frame, {"targets": job["targets"]}, Policy(**harness.base.sandbox))}


def slices(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    data, (rows, predictions) = harness.data, _shown_validated(harness, MOST_SLICED_ROWS)
    labels, table = data.labels.take(rows), take({name: data.table[name] for name in job["columns"]}, rows)
    return {"segments": worst_segments(table, row_losses(data.task, predictions, labels), labels)}


def rehearse(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """What a generated model prints as it is fitted. A fold's own fit would print of rows that are kept aside."""
    node, data = harness.graph.last, harness.data
    rows = harness.labelled(harness.inputs(node, data.folds[-1]), np.flatnonzero(~data.is_aside))
    return {"output": node.operator().fit(rows, None, harness.context(node)).output}


def confinement(job: dict[str, Any]) -> dict[str, Any]:
    return asdict(sandbox_status())
