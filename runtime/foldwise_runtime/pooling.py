"""Several rows with one answer, such as the items of a visit. Their predictions are averaged."""

import numpy as np

from foldwise_runtime.groups import group_means
from foldwise_runtime.tables import Array, Column, Table

# The column in which TypeScript names each row's answer. No operator sees it.
POOL = "foldwise_pool"


def split_pools(stored: Table) -> tuple[Table, Array | None]:
    """The columns that operators may see, and a number for each row's answer."""
    table: dict[str, Column] = {name: column for name, column in stored.items() if name != POOL}
    if POOL not in stored:
        return table, None
    codes = np.asarray(stored[POOL].codes, dtype=np.int64)
    return table, np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def pooled(predictions: Array, pools: Array | None) -> Array:
    if pools is None or len(pools) == 0:
        return predictions
    return np.column_stack([group_means(pools, output, pools.max() + 1)[pools] for output in predictions.T])
