"""Draws Foldwise's mean rank among TabArena's published methods against its time limit.

Usage: plot_rank.py ARENA PICTURE SECONDS=SCORES...

Each SCORES is a file that `npm run bench -- --scores` wrote. Only the data sets that all of them have are counted.
"""

import json
import sys
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

LANDMARKS = ("AutoGluon 1.5 (extreme, 4h)", "AutoGluon 1.4 (best, 4h)")


def main(arena: Path, picture: Path, runs: dict[int, dict[str, float]]) -> None:
    index = json.loads((arena / "index.json").read_text())
    entries = [entry for entry in index if all(entry["name"] in scores for scores in runs.values())]
    methods = set.intersection(*(set(entry["published"]) for entry in entries))

    def mean_rank(scores: dict[str, float]) -> float:
        places = []
        for entry in entries:
            sign = 1 if entry["metric"] == "auc" else -1
            places.append(1 + sum(sign * entry["published"][each] > sign * scores[entry["name"]] for each in methods))
        return fmean(places)

    published = {each: mean_rank({entry["name"]: entry["published"][each] for entry in entries}) for each in methods}
    ranks = {limit: mean_rank(scores) for limit, scores in sorted(runs.items())}
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    panel = figure.add_subplot()
    for method in {min(published, key=published.__getitem__), *LANDMARKS}:
        panel.axhline(published[method], color="#888", linestyle="--", linewidth=1)
        panel.text(1.01, published[method], method, transform=panel.get_yaxis_transform(), va="center", fontsize=9)
    panel.plot(list(ranks), list(ranks.values()), color="#1f6feb", marker="o", label="Foldwise on two cores")
    for limit, rank in ranks.items():
        panel.annotate(f"{rank:.1f}", (limit, rank), xytext=(0, 7), textcoords="offset points", ha="center")
    panel.set(xscale="log", xlabel="Time limit in seconds", ylabel=f"Mean rank on {len(entries)} sets (1 is best)")
    panel.set_xticks(list(ranks), [str(limit) for limit in ranks])
    panel.minorticks_off()
    panel.set_ylim(max(*ranks.values(), *(published[each] for each in LANDMARKS)) + 2, 1)
    panel.legend(frameon=False, loc="upper left")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    pairs = [argument.split("=", 1) for argument in sys.argv[3:]]
    main(
        Path(sys.argv[1]), Path(sys.argv[2]), {int(limit): json.loads(Path(file).read_text()) for limit, file in pairs}
    )
