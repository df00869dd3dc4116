"""Fits a solution's steps, one after another, on typed tables."""

import hashlib
import json
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from foldwise_runtime.cache import NodeCache
from foldwise_runtime.dataset import ALL_ROWS, Dataset
from foldwise_runtime.exported.splits import TRAINS, VALIDATES, new_folds, stored_folds
from foldwise_runtime.harness import Harness
from foldwise_runtime.jobs.fitting import fit
from foldwise_runtime.jobs.scoring import score
from foldwise_runtime.operators import Graph
from foldwise_runtime.predictor import FoldModels
from foldwise_runtime.rows import Context
from foldwise_runtime.solution import decide
from foldwise_runtime.tables import Array, read_table

SANDBOX = {"timeout_seconds": 1800, "memory_mb": 16384}


def scratch_folder(owner: object) -> Path:
    """A temporary folder that lasts as long as `owner` does."""
    folder = Path(tempfile.mkdtemp(prefix="foldwise-"))
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return folder


class Training:
    """The tables `train`, `test`, `labels` and `roles` of a DuckDB connection, cut into folds."""

    def __init__(self, db: Any, setup: dict[str, Any]) -> None:
        self.setup = setup
        folder, spec = scratch_folder(self), setup["dataset"]
        for table, select in setup["tables"].items():
            db.sql(select).write_parquet(str(folder / f"{table}.parquet"))
        roles = dict(read_table([folder / "labels.parquet"]))
        if "fold" in db.table("labels").columns:
            roles["fold"] = db.sql("SELECT fold FROM labels ORDER BY rowid").df()["fold"].to_numpy()
        ((own, test_rows),) = db.sql("SELECT count(source), (SELECT count(*) FROM test) FROM labels").fetchall()

        stored = stored_folds(setup["split"], roles, own)
        self.has_own_folds = stored is not None
        folds = new_folds(setup["split"], roles, own, spec["seed"]) if stored is None else stored
        for number, fold in enumerate(folds):
            np.save(folder / f"fold{number}.train.npy", np.flatnonzero(fold == TRAINS))
            np.save(folder / f"fold{number}.valid.npy", np.flatnonzero(fold == VALIDATES))
        np.save(folder / "validated.npy", (folds == VALIDATES).any(axis=0))
        (folder / "dataset.json").write_text(json.dumps({**spec, "trainRows": folds.shape[1], "testRows": test_rows}))
        self.data = Dataset(folder)


class Pipeline:
    """A solution that is fitted as its steps are added."""

    def __init__(self, training: Training, *, allow_unsandboxed: bool = False, verbose: bool = True) -> None:
        self._training, self._verbose, data = training, verbose, training.data
        self._cache = NodeCache(data.folder / "cache")
        self._context = Context(data.task, data.seed, sandbox={**SANDBOX, "allow_unsandboxed": allow_unsandboxed})
        self._steps = {step["id"]: step for step in training.setup["steps"]}
        self._nodes: dict[str, dict[str, Any]] = {}
        self.fold_models: FoldModels = training.setup["fits"]
        # The cross-validated score of each model, and of the last step.
        self.scores: dict[str, float] = {}

    @property
    def nodes(self) -> list[dict[str, Any]]:
        return list(self._nodes.values())

    @property
    def harness(self) -> Harness:
        return Harness(self._training.data, self._cache, Graph(self.nodes), self._context)

    def add(self, name: str, operator: str, inputs: list[str], /, **params: Any) -> None:
        """Adding a name again replaces that step, after which the later ones must be added again too."""
        known, sources = self._steps[name], [self._nodes[each] for each in inputs]
        params = {**known["params"], **params}
        identity = json.dumps([operator, params, [each["key"] for each in sources]], sort_keys=True)
        self._nodes.pop(name, None)
        self._nodes[name] = {
            "id": name,
            "type": operator,
            "inputs": inputs,
            "params": params,
            "columns": known["columns"],
            "readsLabel": known["readsLabel"],
            "perFold": known.get("perFold") or known["readsLabel"] or any(each["perFold"] for each in sources),
            "key": hashlib.sha256(identity.encode()).hexdigest()[:20],
        }
        if operator.startswith("model."):
            self._fit(name)
            self._measure(name, self.harness)
        elif operator.startswith("submit."):
            (blend,) = inputs
            last = [each for each in self.nodes if each["id"] != blend] + [self._nodes[blend]]
            self._measure(name, Harness(self._training.data, self._cache, Graph(last), self._context))

    def _fit(self, name: str) -> None:
        """On every fold, and then on all rows."""
        harness, data = self.harness, self._training.data
        fits = [fit(harness, {"fold": fold, "part": fold}) for fold in data.folds]
        smearing = np.mean([each["smearing"] for each in fits], axis=0).tolist()
        for refit in (each for each in self.fold_models[name] if each["fold"] == ALL_ROWS):
            job = {**refit, "smearing": smearing}
            rounds = [each["rounds"] for each in fits if each["rounds"]]
            if "rounds" in refit and rounds and not self._training.has_own_folds:
                growth = data.train_rows / np.mean([len(data.pair(fold)[0]) for fold in data.folds])
                job["rounds"] = int(np.ceil(np.mean(rounds) * np.sqrt(growth)))
            fit(harness, job)

    def _measure(self, name: str, harness: Harness) -> None:
        self.scores[name] = score(harness, {})["score"]
        if self._verbose:
            print(f"{name}: cross-validated {self._training.setup['metric']} {self.scores[name]:.5g}", flush=True)

    def predictions(self) -> Array:
        """For the test rows or, where there are none, for the validated rows out of fold."""
        return decide(self.harness, self.fold_models)
