"""Reads what store.ts kept, and scores blends of it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from foldwise_runtime.cache import NodeCache
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.losses import smooth_loss
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Task

USUAL_FOLDS = 5
TEST_ROWS = 10_000
# Timing a model before it is sized, and scoring it.
OVERHEAD_SECONDS = 0.4


class Choice(NamedTuple):
    preset: str
    # The seconds that a fold was allowed.
    allowed: float


@dataclass(frozen=True)
class Fit:
    valid: Array
    test: Array
    # Of five folds.
    seconds: float


@dataclass(frozen=True, eq=False)
class StoredTable:
    name: str
    shape: dict[str, Any]
    task: Task
    valid: Labels
    test: Labels
    # On the judged features. A run has it before any preset.
    baseline: Fit
    fits: dict[Choice, Fit]

    def error(self, predictions: Array) -> float:
        """On the test rows: 1 - AUC, log loss or RMSE."""
        if self.task.metric == "auc":
            return 1 - float(roc_auc_score(self.test.values[:, 0], predictions[:, 0]))
        return smooth_loss(self.task, predictions, self.test)


def _answers(spec: dict[str, Any], task: Task) -> Labels:
    entry = spec["entry"]
    cells = pd.read_csv(f"{spec['suite']}/answers/{entry['name']}.csv", dtype=str, keep_default_na=False)
    values = cells[entry["target"]].map(spec["classes"].index if task.targets[0].is_class else float)
    return Labels(task.to_space(values.to_numpy(float)[:, None]))


def read_table(folder: Path) -> StoredTable:
    spec = json.loads((folder / "table.json").read_text())
    data, cache, folds = Dataset(Path(spec["data"])), NodeCache(Path(spec["cache"])), spec["folds"]
    records = [json.loads(line) for line in (folder / "fits.jsonl").read_text().splitlines()]

    def fit(key: str, fold_seconds: float) -> Fit:
        valid, test = ([cache.get(key, fold, rows) for fold in folds] for rows in ("valid", "test"))
        return Fit(np.vstack(valid), np.mean(test, axis=0)[:TEST_ROWS], USUAL_FOLDS * fold_seconds + OVERHEAD_SECONDS)

    fits = {Choice(r["preset"], r["allowed"]): fit(r["key"], r["foldSeconds"]) for r in records if "key" in r}
    valid = data.labels.take(np.concatenate([data.pair(fold)[1] for fold in folds]))
    test = _answers(spec, data.task).take(slice(TEST_ROWS))
    return StoredTable(folder.name, spec["shape"], data.task, valid, test, fit(spec["baseline"], 0), fits)


def read_store(folder: Path) -> list[StoredTable]:
    return [read_table(path.parent) for path in sorted(folder.glob("*/fits.jsonl"))]
