"""Where out-of-fold predictions go wrong, as small tables for the report. They describe the first target."""

from typing import Any

import numpy as np

from foldwise_runtime import decisions
from foldwise_runtime.groups import group_means
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array, Column, Table, is_category
from foldwise_runtime.task import Task

BINS = 10
MOST_CLASSES = 12
MOST_POINTS = 400
MOST_SEGMENTS = 8
FEWEST_ROWS = 20
CALLED_SHARES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75])


def confusion(task: Task, rule: decisions.Rule, block: Array, truth: Array) -> list[list[int]] | None:
    """Actual by predicted."""
    target = task.targets[0]
    size = len(target.grades) or target.classes
    if not 0 < size <= MOST_CLASSES:
        return None
    if target.kind == "ordinal":
        truth, called = np.searchsorted(target.grades, truth), np.searchsorted(rule.cuts, block[:, 0])
    else:
        called = np.argmax((np.hstack([1 - block, block]) if size == 2 else block) * (rule.class_weights or 1), axis=1)
    counts: list[list[int]] = (
        np.bincount(truth.astype(int) * size + called, minlength=size**2).reshape(size, size).tolist()
    )
    return counts


def calibration(block: Array, truth: Array) -> list[dict[str, float]]:
    """The stated chance against how often it came true: of the positive class, or of the likeliest."""
    is_pair = block.shape[1] == 1
    stated, came_true = (block[:, 0], truth == 1) if is_pair else (block.max(axis=1), block.argmax(axis=1) == truth)
    bins = np.array_split(np.argsort(stated), min(BINS, len(stated)))
    return [{"x": float(stated[rows].mean()), "y": float(came_true[rows].mean())} for rows in bins]


def thresholds(chances: Array, labels: Labels) -> list[dict[str, float]]:
    """What calling a row positive from some chance on would have done, at cuts that call set shares of the rows."""
    weights = np.ones(len(labels)) if labels.weights is None else labels.weights
    positives = weights * (labels.values[:, 0] == 1)
    found = []
    for cut in sorted({float(f"{each:.3g}") for each in (0.5, *np.quantile(chances, 1 - CALLED_SHARES))}, reverse=True):
        called, hits = weights[chances >= cut].sum(), positives[chances >= cut].sum()
        if called > 0 and positives.any():
            share, recall = float(called / weights.sum()), float(hits / positives.sum())
            found.append({"threshold": cut, "share": share, "precision": float(hits / called), "recall": recall})
    return found


def residuals(task: Task, block: Array, truth: Array) -> list[dict[str, float]]:
    rows = np.argsort(block[:, 0])[:: -(-len(truth) // MOST_POINTS)]
    predicted, actual = task.from_space(block[rows, 0]), task.from_space(truth[rows])
    return [{"x": float(x), "y": float(y - x)} for x, y in zip(predicted, actual, strict=True)]


def _segments(column: Column) -> tuple[Array, list[dict[str, Any]]]:
    """Each row's segment, and what each holds. Segment 0 is the missing values."""
    if is_category(column):
        return column.codes.astype(np.int64) + 1, [{}, *({"level": str(level)} for level in column.categories)]
    known = column[~np.isnan(column)]
    if len(known) == 0:
        return np.zeros(len(column), np.int64), [{}]
    highs = np.unique(np.quantile(known, np.linspace(0.2, 1, 5), method="lower"))
    codes = np.where(np.isnan(column), 0, np.searchsorted(highs, column) + 1)
    return codes, [{}, *({"low": float(column[codes == n].min()), "high": float(h)} for n, h in enumerate(highs, 1))]


def worst_segments(table: Table, row_losses: Array, labels: Labels) -> list[dict[str, Any]]:
    """For each column, the part of it whose loss most surely exceeds the mean."""
    found, overall = [], row_losses.mean() or 1
    for name, column in table.items():
        codes, meanings = _segments(column)
        sizes = np.bincount(codes, minlength=len(meanings))
        ratios = np.nan_to_num(group_means(codes, row_losses, len(meanings))) / overall
        excess = np.where(sizes >= max(FEWEST_ROWS, len(labels) / 50), (ratios - 1) * np.sqrt(sizes), 0)
        if excess[worst := int(excess.argmax())] > 2 * row_losses.std() / overall:
            found.append({"column": name, **meanings[worst], "rows": int(sizes[worst]), "ratio": float(ratios[worst])})
    return sorted(found, key=lambda segment: -segment["ratio"])[:MOST_SEGMENTS]
