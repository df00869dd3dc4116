"""What a saved forecast knows of the series that it was fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.rows import Rows
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array, Table


def _latest(rows: Rows, layout: Series) -> Panel:
    scales = np.zeros(len(rows.labels)) if rows.labels.scales is None else rows.labels.scales
    return Panel.of(layout, rows.table, [scales], 1)


@dataclass(frozen=True)
class History:
    # The last time that the fit saw.
    fitted_until: float
    # Each series' scale under MASE, at the end that it had in the fit, and at the end that it has now.
    fitted: Panel
    latest: Panel

    @classmethod
    def of(cls, rows: Rows, layout: Series) -> "History":
        return cls(float(np.nanmax(rows.table[layout.time])), *[_latest(rows, layout)] * 2)

    def renewed(self, newer: Rows, layout: Series) -> "History":
        return replace(self, latest=self.latest.followed_by(_latest(newer, layout), 1))

    def scales(self, table: Table, layout: Series) -> Array:
        return np.asarray(np.append(self.fitted.target[:, -1], 0)[self.fitted.series_of(layout, table)])

    def warnings(self, table: Table, layout: Series) -> list[str]:
        series, times = self.latest.series_of(layout, table), table[layout.time]
        is_placed = (series >= 0) & ~np.isnan(times)
        steps = layout.positions(times[is_placed]) - self.latest.ends[series[is_placed]]
        found = []
        if (unplaced := int((~is_placed).sum())) > 0:
            columns = ", ".join(f'"{name}"' for name in (*layout.keys, layout.time))
            found.append(f"By {columns}, {unplaced} rows belong to no series with a history. They get a rough guess.")
        if (far := int((steps > layout.horizon).sum())) > 0:
            found.append(
                f'By "{layout.time}", {far} rows lie up to {steps.max()} steps past their history, and the expected '
                f"score covers {layout.horizon}. Give the newer history too."
            )
        if (past := int((steps < 1).sum())) > 0:
            found.append(
                f'By "{layout.time}", {past} rows lie within the history that the model has. They show little of how '
                "it does on later ones."
            )
        return found
