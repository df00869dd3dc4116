"""Jobs behind an author's own exploration of the data."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from foldwise_runtime.generated import labelled_frame
from foldwise_runtime.harness import Harness
from foldwise_runtime.sandbox import Policy, run_script, sandbox_status

MOST_ROWS = 200_000


def script(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    data, context = harness.data, replace(harness.base, kinds=harness.graph.last.columns)
    rows = harness.labelled(data.table, np.arange(0, data.train_rows, -(-data.train_rows // MOST_ROWS)))
    frame = labelled_frame(rows, job["targets"], context)
    return {"output": run_script(job["code"], frame, {"targets": job["targets"]}, Policy(**context.sandbox))}


def confinement(job: dict[str, Any]) -> dict[str, Any]:
    return asdict(sandbox_status())
