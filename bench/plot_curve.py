"""Draws the points of curve.ts, with a panel for each competition.

Usage: plot_curve.py POINTS PICTURE
"""

import json
import math
import sys
from pathlib import Path

from matplotlib.figure import Figure

COLUMNS = 3
STYLES = {"Foldwise": ("#1f6feb", "o"), "AutoGluon": ("#d1670f", "s")}


def main(points_file: Path, picture: Path) -> None:
    points = json.loads(points_file.read_text())
    entries = {point["entry"]["name"]: point["entry"] for point in points}
    rows = math.ceil(len(entries) / COLUMNS)
    figure = Figure(figsize=(3.6 * COLUMNS, 2.7 * rows + 0.5), layout="constrained")
    for place, (name, entry) in enumerate(entries.items(), start=1):
        panel = figure.add_subplot(rows, COLUMNS, place)
        for solver, (colour, marker) in STYLES.items():
            own = [point for point in points if point["entry"] == entry and point["solver"] == solver]
            limits, scores = [point["limit"] for point in own], [point["mark"]["score"] for point in own]
            panel.plot(limits, scores, color=colour, marker=marker, label=solver)
        panel.set(title=name, ylabel=entry["metric"], xlim=(0, None))
        panel.yaxis.set_inverted(not entry["higher_is_better"])
        panel.grid(alpha=0.25)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Time limit in seconds. Up is better.", fontsize="medium")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
