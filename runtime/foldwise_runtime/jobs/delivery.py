"""Jobs that turn a solution into files."""

import io
from pathlib import Path
from typing import Any

import joblib
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise_runtime.cache import pack, write_atomically, write_values
from foldwise_runtime.dataset import ALL_ROWS
from foldwise_runtime.harness import SHARED, Harness, part_of
from foldwise_runtime.operators import Node
from foldwise_runtime.solution import FORMAT_VERSION, Solution, combine
from foldwise_runtime.tables import is_category, is_number, read_table


def _final_state(harness: Harness, node: Node) -> Any:
    """The state of an ensemble or of the last step, fitted on all out-of-fold predictions."""
    members = harness.members(node)
    labels = harness.data.labels.take(harness.data.validated)
    return node.operator().fit(members[0] if node is harness.graph.last else members, labels, harness.data.task)


def submit(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """The values for the test rows or, where there are none, for the validated rows out of fold."""
    last = harness.graph.last
    if len(harness.data.test) == 0:
        values = last.operator().apply(_final_state(harness, last), harness.members(last)[0], harness.data.task)
        return write_values(job["file"], values)
    values = combine(
        harness.graph,
        harness.data.task,
        job["copies"],
        lambda node: _final_state(harness, node),
        lambda node, copy: harness.cache.get(node.key, copy["part"], "test"),
    )
    return write_values(job["file"], values)


def save(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    states: dict[tuple[str, str], bytes] = {}

    def keep(node: Node, fold: str, part: str) -> None:
        if harness.cache.has(node.key, part, "state"):
            states[node.key, part] = harness.cache.packed_state(node.key, part)
        for source in harness.graph.inputs(node):
            if (source.key, part_of(source, fold)) not in states:
                keep(source, fold, part_of(source, fold))

    for node in harness.graph.nodes.values():
        for copy in job["copies"].get(node.id, []):
            keep(node, copy["fold"], copy["part"])
        if node.type.startswith(("ensemble.", "submit.")):
            states[node.key, SHARED] = pack(_final_state(harness, node))
    saved = {
        "formatVersion": FORMAT_VERSION,
        "task": harness.data.task_spec,
        "seed": harness.data.seed,
        "nodes": job["nodes"],
        "copies": job["copies"],
        "states": states,
    }
    content = io.BytesIO()
    joblib.dump(saved, content)
    write_atomically(Path(job["file"]), content.getvalue())
    return {}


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


def predict(job: dict[str, Any]) -> dict[str, Any]:
    solution = Solution(Path(job["model"]), job["threads"], job["sandbox"])
    return write_values(job["file"], solution.predict(read_table([Path(job["table"])])))
