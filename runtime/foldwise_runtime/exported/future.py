"""Parts a table of series into their history and the rows to forecast, as src/pipeline/newer-history.ts does."""

from typing import Any

import numpy as np

from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.rows import Labels, Rows
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Table, take
from foldwise_runtime.task import Task


def split_history(
    table: Table, labels: Table, setup: dict[str, Any], task: Task, layout: Series, horizon: int | None
) -> tuple[Rows, Table]:
    blank = np.full(len(labels["target0"]), np.nan)
    values = np.column_stack([labels[name] for name in setup["labels"] if name.startswith("target")])
    outcomes = [labels.get(name, blank) for name in setup["labels"] if name.startswith("outcome")]
    is_dated = ~np.isnan(table[layout.time])
    past = np.flatnonzero(is_dated & ~np.isnan(values).all(axis=1))
    if len(past) == 0:
        raise ValueError("No row has both a time and a target, so there is no history. Call predict for such rows.")
    usable = np.where((values == 0) & setup["leavesOutZeros"], np.nan, values)
    known = Labels(task.to_space(usable), outcomes=np.column_stack(outcomes) if outcomes else None)
    history = Rows(take(table, past), known.take(past))

    latest = Panel.of(layout, history.table, [np.zeros(len(past))], 1)
    ends = np.full_like(latest.ends, latest.ends.max()) if layout.end_together else latest.ends
    own_ends = np.append(ends, ends.max())[latest.series_of(layout, table)]
    steps = np.where(is_dated, layout.positions(np.nan_to_num(table[layout.time])) - own_ends, 0)
    if (steps > 0).any():
        return history, take(table, np.flatnonzero((steps > 0) & (steps <= (horizon or np.inf))))
    if setup["knownColumns"]:
        raise ValueError(
            f'The model needs "{setup["knownColumns"][0]}" of the steps ahead. Add those rows, with a blank target.'
        )
    steps = np.arange(1, 1 + (horizon or layout.horizon))
    # A series' fixed columns are those of its latest row.
    series, rows = latest.series_of(layout, history.table), np.zeros(len(ends), np.int64)
    order = np.argsort(history.table[layout.time], kind="stable")
    rows[series[order]] = past[order]
    future = take(table, np.repeat(rows, len(steps)))
    return history, {**future, layout.time: layout.times((ends[:, None] + steps).ravel())}
