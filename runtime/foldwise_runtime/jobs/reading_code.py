"""Jobs that find out which columns a user's code makes."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.generated import labelled_frame
from foldwise_runtime.harness import Harness
from foldwise_runtime.notebooks.reader import read_features
from foldwise_runtime.sandbox import GeneratedCodeError, Policy, build_features
from foldwise_runtime.tables import frame_of


def notebooks(job: dict[str, Any]) -> dict[str, Any]:
    return {"features": [[asdict(feature) for feature in read_features(cells)] for cells in job["notebooks"]]}


def outputs(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Runs a file's `build` once. It is given the labels only if it fails without them."""
    data, context = harness.data, harness.context(harness.graph.last)
    rows, ctx = frame_of(data.table, context.kinds), {"targets": job["targets"], "seed": context.seed}

    def build(train: pd.DataFrame) -> pd.DataFrame:
        return build_features(job["code"], train, rows, ctx, Policy(**context.sandbox))

    try:
        built, reads_label = build(rows), False
    except GeneratedCodeError as error:
        if error.kind != "crashed":
            raise
        train = labelled_frame(harness.labelled(data.table, data.pair(data.folds[-1])[0]), job["targets"], context)
        built, reads_label = build(train), True

    def is_new(name: str) -> bool:
        if name not in rows:
            return True
        ours, theirs = rows[name].astype(object), built[name].astype(object)
        return not np.all((ours == theirs) | (ours.isna() & theirs.isna()))

    kinds = {
        name: "category" if isinstance(kind, pd.CategoricalDtype) else "number" for name, kind in built.dtypes.items()
    }
    return {
        "readsLabel": reads_label,
        "outputs": [{"name": name, "kind": kinds[name]} for name in kinds if is_new(name)],
    }
