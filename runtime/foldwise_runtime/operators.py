"""The operators by type. TypeScript's catalogue declares them; a test holds the two lists equal."""

import re
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

from foldwise_runtime.rows import Context

# Named, not imported: a worker pays for a library only when a job needs it.
OPERATORS = {
    "features.columns": "features.row_local:Columns",
    "features.date_parts": "features.row_local:DateParts",
    "features.arithmetic": "features.row_local:Arithmetic",
    "features.row_stats": "features.row_local:RowStats",
    "features.extract": "features.strings:Extract",
    "features.text_shape": "features.strings:TextShape",
    "features.keywords": "features.strings:Keywords",
    "features.cross": "features.grouped:Cross",
    "features.frequency": "features.grouped:Frequency",
    "features.group_stats": "features.grouped:GroupStats",
    "features.neighbours": "features.neighbours:Neighbours",
    "features.target_encode": "features.target_encoding:TargetEncode",
    "features.outside_means": "features.target_encoding:OutsideMeans",
    "features.tfidf": "features.text:Tfidf",
    "features.svd": "features.text:Svd",
    "features.raw_categorical": "features.grouped:raw_categorical",
    "features.co_occurrence": "features.co_occurrence:CoOccurrence",
    "features.user_history": "features.history:KeyHistory",
    "features.item_popularity": "features.history:KeyHistory",
    "features.user_category_affinity": "features.history:Affinity",
    "features.duration_buckets": "features.history:DurationBuckets",
    "features.temporal": "features.history:Temporal",
    "features.lags": "features.history:Lags",
    "features.formula": "generated:Formula",
    "features.code": "generated:FeatureCode",
    "ensemble.blend": "ensembles:Blend",
    "ensemble.stack": "stacking:Stack",
    "ensemble.seed_bag": "ensembles:Blend",
    "ensemble.rank_average": "ensembles:RankAverage",
    "submit.table": "decisions:Decide",
    "submit.rank": "decisions:Rank",
}
SOURCE = "data.table"
# Predictions that were made elsewhere. It has no operator: all that there is of it is in the cache.
STORED = "model.stored"


def location(operator: str) -> tuple[str, str]:
    """An operator's module and its name there. A model family needs no entry: it is MODEL in models/NAME.py."""
    kind, name = operator.split(".")
    if kind == "model":
        return f"models.{name}", "MODEL"
    module, name = OPERATORS[operator].split(":")
    return module, name


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


@dataclass(frozen=True)
class Node:
    """A node of a checked graph, with what TypeScript worked out about it."""

    id: str
    type: str
    params: dict[str, Any]
    inputs: list[str]
    key: str
    reads_label: bool
    # Whether it, or anything before it, reads the label.
    per_fold: bool
    # The name and kind of each column that it gives.
    columns: dict[str, str]

    @classmethod
    def parse(cls, spec: dict[str, Any]) -> "Node":
        columns = {column["name"]: column["kind"] for column in spec["columns"]}
        declared = {name: spec[name] for name in ("id", "type", "params", "inputs", "key")}
        return cls(**declared, reads_label=spec["readsLabel"], per_fold=spec["perFold"], columns=columns)

    @property
    def counts_rows(self) -> bool:
        """Whether what it gives for a row depends on the other rows that it was fitted on, and on no label."""
        return self.type.startswith("features.") and not self.reads_label and hasattr(self.operator(), "apply_new")

    def operator(self, **changed: Any) -> Any:
        module, name = location(self.type)
        params = {_snake_case(key): value for key, value in self.params.items()}
        return getattr(import_module(f".{module}", __package__), name)(**(params | changed))


class Graph:
    def __init__(self, specs: list[dict[str, Any]]) -> None:
        """`specs` come in dependency order, ending with the node that the job is about."""
        self.nodes = {spec["id"]: Node.parse(spec) for spec in specs}
        self.last = self.nodes[specs[-1]["id"]]

    def inputs(self, node: Node) -> list[Node]:
        return [self.nodes[name] for name in node.inputs]

    def context(self, node: Node, base: Context) -> Context:
        kinds = {name: kind for source in self.inputs(node) for name, kind in source.columns.items()}
        return replace(base, kinds=kinds)
