"""Jobs that turn a solution into files."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from foldwise_runtime.cache import write_atomically, write_values
from foldwise_runtime.dataset import ALL_ROWS
from foldwise_runtime.harness import Harness
from foldwise_runtime.operators import Node
from foldwise_runtime.saving import save_model
from foldwise_runtime.solution import decide, on_test
from foldwise_runtime.tables import Array, is_category, is_number, shortened
from foldwise_runtime.trust.profile import Watched


def submit(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    return write_values(job["file"], decide(harness, job["foldModels"]))


def share(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Writes the members' and the blend's predictions, and the folds, as plain tables."""
    data, (blend,) = harness.data, harness.graph.inputs(harness.graph.last)
    nodes = harness.graph.inputs(blend) if blend.type.startswith("ensemble.") else []
    names = pq.read_table(data.folder / "names.parquet")

    def write(file: str, rows: Array, columns: dict[str, Array]) -> None:
        table = pa.table({**dict(zip(names.column_names, names.take(rows).columns, strict=True)), **columns})
        content = io.BytesIO()
        csv.write_csv(table, content)
        write_atomically(Path(job["folder"]) / file, content.getvalue())

    def predictions(of: Callable[[Node], Array]) -> dict[str, Array]:
        return {
            f"{'solution' if node is blend else node.id}{suffix}": shortened(column)
            for node in [*nodes, blend]
            for suffix, column in zip(job["suffixes"], data.task.from_space(of(node)).T, strict=True)
        }

    roles = {f"fold_{fold}": np.zeros(data.train_rows, np.int8) for fold in data.folds}
    first = np.full(data.train_rows, -1)
    for fold, role in reversed(list(zip(data.folds, roles.values(), strict=True))):
        train, valid = data.pair(fold)
        role[train], role[valid], first[valid] = 1, 2, int(fold)
    words = {name: pa.array(["", "train", "valid"]).take(role) for name, role in roles.items()}
    write("folds.csv", np.arange(data.train_rows), {"fold": first, **words})
    bounds = (
        dict(zip(job["bounds"], decide(harness, job["foldModels"]).T[data.task.width :], strict=True))
        if job["bounds"]
        else {}
    )
    write("oof.csv", data.validated, predictions(harness.out_of_fold) | ({} if len(data.test) else bounds))
    if len(data.test):
        write("test.csv", data.test, predictions(lambda node: on_test(harness, node, job["foldModels"])) | bounds)
    return {}


def save(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    watched = Watched(job["columns"], job["joins"])
    return save_model(harness, job["nodes"], job["foldModels"], watched, Path(job["file"]))


def tabulate(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Writes the columns that a model is given. Those that read the label are cross-fitted in train."""
    columns = {}
    for name, column in harness.inputs(harness.graph.last, ALL_ROWS).items():
        if is_number(column) or is_category(column):
            columns[name] = pa.array(column, from_pandas=True)
    table, rows = pa.table(columns), harness.data.train_rows
    train, labels = table.slice(0, rows), harness.data.task.from_space(harness.data.labels.values)
    for name, values in zip(job["targets"], labels.T, strict=True):
        train = train.append_column(name, pa.array(values))
    pq.write_table(train, job["train"])
    pq.write_table(table.slice(rows), job["test"])
    return {}
