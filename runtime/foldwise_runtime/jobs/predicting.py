"""The job behind `foldwise predict`. It needs model.joblib alone."""

from pathlib import Path
from typing import Any

import numpy as np

from foldwise_runtime import decisions, libraries
from foldwise_runtime.cache import write_values
from foldwise_runtime.pooling import split_pools
from foldwise_runtime.rows import Labels, Rows, scaled_weights
from foldwise_runtime.solution import Solution
from foldwise_runtime.tables import Array, Table, read_table
from foldwise_runtime.task import Task


def _targets(stored: Table, task: Task) -> Array:
    return np.column_stack([stored[f"target{index}"] for index in range(len(task.targets))])


def _scored(solution: Solution, raw: Array, stored: Table, table: Table) -> dict[str, Any] | None:
    task, pools, scales = solution.task, split_pools(table)[1], solution.scales(raw, table)
    values = _targets(stored, task)
    weights = np.nan_to_num(stored["weight"]) if "weight" in stored else None
    weights = scaled_weights(weights, scales if task.metric == "mase" else None)
    rows = np.flatnonzero(~np.isnan(values).all(axis=1) & (True if weights is None else weights > 0))
    if pools is not None:
        rows = rows[np.unique(pools[rows], return_index=True)[1]]
    if len(rows) == 0:
        return None
    labels = Labels(task.to_space(values), weights, queries=stored.get("query"), scales=scales).take(rows)
    score = decisions.score(task, solution.rules, raw[rows], labels)
    return {"rows": len(rows), "score": score if np.isfinite(score) else None}


def predict(job: dict[str, Any]) -> dict[str, Any]:
    solution, table = Solution(Path(job["model"]), job["threads"], job["sandbox"]), read_table([Path(job["table"])])
    if history := job.get("history"):
        newer, stored = (read_table([Path(history[name])]) for name in ("table", "labels"))
        outcomes = [column for name, column in stored.items() if name.startswith("outcome")]
        values = solution.task.to_space(_targets(stored, solution.task))
        solution = solution.renewed(
            Rows(newer, Labels(values, outcomes=np.column_stack(outcomes) if outcomes else None))
        )
    raw = solution.raw(table)
    found: dict[str, Any] = {"warnings": solution.warnings(table), "isProfiled": solution.is_profiled}
    if mismatch := libraries.mismatch(solution.libraries):
        found["warnings"].append(f"{mismatch}. Its predictions may differ: install those versions.")
    if job.get("labels"):
        found["scored"] = _scored(solution, raw, read_table([Path(job["labels"])]), table)
    if job.get("explain"):
        reasons = solution.reasons(table)
        found["reasons"] = {"columns": reasons.columns.T.tolist(), "effects": reasons.effects.T.tolist()}
    values = np.hstack(solution.probabilities(raw)) if job.get("probabilities") else solution.decisions(raw, table)
    return {**found, **write_values(job["file"], values)}
