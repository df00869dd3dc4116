"""What an exported solution needs besides the operators: reading the raw files, and writing the submission."""

import base64
import csv
import gzip
import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from foldwise_runtime.cache import NodeCache
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.harness import Harness
from foldwise_runtime.jobs.fitting import fit
from foldwise_runtime.operators import Graph
from foldwise_runtime.rows import Context
from foldwise_runtime.solution import decide
from foldwise_runtime.tables import Array

Step = dict[str, Any]
TRAINS, VALIDATES = 1, 2


def step(
    name: str,
    operator: str,
    inputs: list[str],
    params: dict[str, Any],
    gives: dict[str, str],
    *,
    reads_label: bool = False,
) -> Step:
    """One node of the solution's graph. `gives` names its columns and their kinds."""
    columns = [{"name": column, "kind": kind} for column, kind in gives.items()]
    return {
        "id": name,
        "type": operator,
        "inputs": inputs,
        "params": params,
        "readsLabel": reads_label,
        "columns": columns,
    }


def _located(folder: Path, name: str, size: int, scratch: Path) -> Path:
    """A data file by its name and size, anywhere below `folder`; a zip file is unpacked."""
    found = [each for each in [folder / name, *sorted(folder.rglob(Path(name).name))] if each.is_file()]
    path = next((each for each in found if each.stat().st_size == size), None)
    if path is None:
        raise SystemExit(f"The solution was made from a {name} of {size} bytes. Put that file anywhere in {folder}.")
    if path.suffix.lower() != ".zip":
        return path
    with zipfile.ZipFile(path) as archive:
        return Path(archive.extract(max(archive.infolist(), key=lambda entry: entry.file_size), scratch / path.name))


def _readable(path: Path, file: dict[str, Any], copy: Path) -> Path:
    """A workbook's sheet, or text in another encoding, as UTF-8 text."""
    if "sheet" in file:
        # Only an export that reads a workbook has this module, and needs its library.
        import_module("foldwise_runtime.workbook").sheet_to_csv(path, file["sheet"], copy)
    elif "encoding" in file:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=file["encoding"], errors="replace", newline="") as text:
            copy.write_text(text.read(), encoding="utf-8", newline="")
    else:
        return path
    return copy


@dataclass(frozen=True)
class Tables:
    data: Dataset
    setup: dict[str, Any]
    # The submission's key columns, in its order.
    keys: list[tuple[str, ...]]


@contextmanager
def read_tables(folder: Path, sql: str, setup: dict[str, Any]) -> Iterator[Tables]:
    """Types and joins the raw files with `sql`, and restores the folds."""
    with tempfile.TemporaryDirectory() as name, duckdb.connect() as db:
        scratch, spec = Path(name), setup["dataset"]
        db.execute("SET TimeZone = 'UTC'")
        for variable, file in setup["files"].items():
            path = _located(folder, file["name"], file["bytes"], scratch)
            db.execute(f"SET VARIABLE {variable} = ?", [str(_readable(path, file, scratch / f"{variable}.csv"))])
        db.execute(sql)
        for table, select in setup["tables"].items():
            db.sql(select).write_parquet(str(scratch / f"{table}.parquet"))
        roles = np.frombuffer(gzip.decompress(base64.b64decode(setup["folds"])), np.uint8).reshape(spec["folds"], -1)
        for fold, role in enumerate(roles):
            np.save(scratch / f"fold{fold}.train.npy", np.flatnonzero(role == TRAINS))
            np.save(scratch / f"fold{fold}.valid.npy", np.flatnonzero(role == VALIDATES))
        np.save(scratch / "validated.npy", (roles == VALIDATES).any(axis=0))
        (scratch / "dataset.json").write_text(json.dumps(spec))
        yield Tables(Dataset(scratch), setup, db.sql(setup["keys"]).fetchall())


def train_and_predict(tables: Tables, steps: list[Step], fold_models: dict[str, Any], sandbox: dict[str, Any]) -> Array:
    """Fits each model on every fold and on all rows, then blends them and fits the output to the metric."""
    data, per_fold = tables.data, set[str]()
    for number, each in enumerate(steps):
        if each["readsLabel"] or per_fold.intersection(each["inputs"]):
            per_fold.add(each["id"])
        each.update(key=str(number), perFold=each["id"] in per_fold)
    cache, context = NodeCache(data.folder / "cache"), Context(data.task, data.seed, sandbox=sandbox)
    for end, model in enumerate(steps, 1):
        if model["id"] not in fold_models:
            continue
        harness = Harness(data, cache, Graph(steps[:end]), context)
        fits = [fit(harness, {"fold": fold, "part": fold}) for fold in data.folds]
        smearing = np.mean([each["smearing"] for each in fits], axis=0).tolist()
        for fold_model in fold_models[model["id"]]:
            if fold_model["part"] not in data.folds:
                fit(harness, {**fold_model, "smearing": smearing})
        print(f"{model['id']}: validation loss {np.mean([each['loss'] for each in fits]):.5f}", flush=True)
    return decide(Harness(data, cache, Graph(steps), context), fold_models)


def _numbers(values: Array) -> list[str]:
    """Ten digits, or all of them where ten would flatten the values."""
    low, high = np.quantile(values, [0.25, 0.75])
    is_close = high - low < 1e-4 * abs(high)
    return [repr(value) if is_close or f"{value:.10g}" == "1" else f"{value:.10g}" for value in values.tolist()]


def _cells(field: dict[str, Any], target: dict[str, Any], values: Array, takes: str) -> list[Any]:
    classes, first = target["classes"], values[:, 0]
    if field["holds"] == "number":
        return _numbers(first)
    if field["holds"] == "ranked labels":
        return [" ".join(classes[int(code)] for code in row) for row in values]
    codes = np.searchsorted([float(grade) for grade in classes], first) if target["kind"] == "ordinal" else first
    if field["holds"] == "label":
        return [classes[int(code)] for code in codes]
    if takes != "probabilities" or field["code"] < 0:
        return [int(code == field["code"]) for code in codes]
    chances = np.column_stack([1 - first, first]) if target["kind"] == "binary" else values
    return _numbers(chances[:, field["code"]])


def write_submission(tables: Tables, values: Array, path: Path) -> None:
    setup, data = tables.setup, tables.data
    keys = tables.keys if len(data.test) else [tables.keys[row] for row in data.validated]
    blocks = np.split(values[setup["order"] or slice(None)], len(setup["targets"]), axis=1)
    key_columns = iter(zip(*keys, strict=True))
    columns = [
        next(key_columns)
        if field["holds"] == "key"
        else _cells(field, setup["targets"][field["target"]], blocks[field["target"]], setup["takes"])
        for field in setup["fields"]
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [[field["name"] for field in setup["fields"]], *zip(*columns, strict=True)]
        )
