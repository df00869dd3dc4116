"""Jobs on predictions that are kept in files: those of other runs and programs, and this run's for later ones."""

from pathlib import Path
from typing import Any

import numpy as np

from foldwise_runtime import decisions, losses
from foldwise_runtime.harness import SHARED, Harness
from foldwise_runtime.jobs.scoring import measure
from foldwise_runtime.prediction_files import PredictionReader, Side, UnfitFile
from foldwise_runtime.solution import on_test
from foldwise_runtime.tables import Array, shortened
from foldwise_runtime.trust import expectation

MOST_COMPARED_ROWS = 200_000


def _whole(reader: PredictionReader, file: str, side: Side, column: str | None, rows: Array) -> Array:
    try:
        values = reader.read(file, side, column)[rows]
        if len(gaps := rows[np.isnan(values).any(axis=1)]):
            first = f'the id "{side.ids[gaps[0]]}"' if side.has_ids else f"row {side.places[gaps[0]] + 1:.0f}"
            raise UnfitFile(f"has no prediction for {len(gaps)} rows of {side.name}, such as {first}")
    except UnfitFile as error:
        raise UnfitFile(f"{file} {error}.") from error
    return shortened(values)


def adopt(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Puts stored models into the cache, and measures them. One whose files will not do gets the reason."""
    data, found = harness.data, list[dict[str, Any]]()
    reader = PredictionReader(data, job["layout"])
    (train, test), labels = reader.sides, data.labels.take(data.validated)
    for node, source in zip(harness.graph.inputs(harness.graph.last), job["sources"], strict=True):
        try:
            out_of_fold = _whole(reader, source["oof"], train, source.get("column"), data.validated)
            tested = out_of_fold[:0]
            if len(data.test):
                tested = _whole(reader, source["test"], test, source.get("column"), np.arange(len(data.test)))
        except UnfitFile as error:
            found.append({"problem": str(error)})
            continue
        harness.cache.put(node.key, SHARED, "oof", out_of_fold)
        harness.cache.put(node.key, SHARED, "test", tested)
        found.append({"measure": measure(harness, out_of_fold.astype(float), {})})
    constant = np.broadcast_to(losses.best_constant(data.task, labels), (len(labels), data.task.width))
    return {"models": found, "constantLoss": losses.smooth_loss(data.task, constant, labels)}


def shelve(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Writes each input's predictions as `--predictions` reads them, with NaN for a row that was not validated."""
    data, folder = harness.data, Path(job["folder"])
    folder.mkdir(parents=True, exist_ok=True)
    for node, name in zip(harness.graph.inputs(harness.graph.last), job["names"], strict=True):
        known = shortened(data.task.from_space(harness.out_of_fold(node)))
        out_of_fold = np.full((job["ownRows"], data.task.width), np.nan, known.dtype)
        out_of_fold[data.validated] = known
        if len(data.test):
            np.save(
                folder / f"{name}.test.npy", shortened(data.task.from_space(on_test(harness, node, job["foldModels"])))
            )
        # Last, since it is by this file that a model is found.
        np.save(folder / f"{name}.oof.npy", out_of_fold)
    return {}


def versus(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """The metric of two runs' solutions on the rows that both validated, and the standard error of their difference."""
    data, task = harness.data, harness.data.task
    reader = PredictionReader(data, job["layout"])
    sides = np.array([reader.read(file, reader.sides[0], "solution") for file in job["files"]])
    rows = np.flatnonzero(~np.isnan(sides).any(axis=(0, 2)))
    if len(rows) == 0:
        return {"rows": 0, "scores": [0, 0], "error": 0}
    rows = rows[data.labels.take(rows).sample(MOST_COMPARED_ROWS)]
    labels, sides = data.labels.take(rows), sides[:, rows]
    scorers = [expectation.scorer(task, decisions.Decide().fit(each, labels, task), labels) for each in sides]

    def scores(counts: Array | None) -> list[float]:
        return [score(each, counts) for score, each in zip(scorers, sides, strict=True)]

    draws = expectation.resamples(labels.units(), np.random.default_rng(data.seed), len(task.targets))
    error = np.nanstd([np.diff(scores(counts)) for counts in draws])
    return {"rows": len(rows), "scores": scores(None), "error": float(np.nan_to_num(error))}
