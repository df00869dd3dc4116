"""The chance of each class, whatever the metric wanted."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.decisions import Rule, tempered
from foldwise_runtime.groups import group_means
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Target, Task


@dataclass(frozen=True)
class Calibration:
    """Turns one score into the chances of the classes, taking each class's scores as normal with one variance."""

    slopes: Array
    intercepts: Array

    @classmethod
    def fit(cls, scores: Array, codes: Array, classes: int, weights: Array | None) -> "Calibration":
        means = np.nan_to_num(group_means(codes, scores, classes), nan=scores.mean())
        variance = np.mean((scores - means[codes]) ** 2) + 1e-6 * (scores.var() or 1)
        shares = np.bincount(codes, weights, classes) + 0.5
        return cls(means / variance, np.log(shares) - means**2 / (2 * variance))

    def apply(self, scores: Array) -> Array:
        logits = scores[:, None] * self.slopes + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _gives_scores(task: Task, target: Target) -> bool:
    """Grades are fitted as a number, and a ranking's models need only order the rows."""
    return target.kind == "ordinal" or (target.kind == "binary" and task.loss == "within")


def fit_calibrations(task: Task, predictions: Array, labels: Labels) -> dict[int, Calibration]:
    """By the target's position, from out-of-fold predictions."""
    found = {}
    for index, (target, block) in enumerate(zip(task.targets, task.split(predictions), strict=True)):
        if _gives_scores(task, target):
            known, grades = labels.known(index), target.grades or (0, 1)
            codes = np.searchsorted(grades, labels.values[known, index])
            found[index] = Calibration.fit(block[known, 0], codes, len(grades), labels.take(known).weights)
    return found


def probabilities(
    task: Task, rules: list[Rule], calibrations: dict[int, Calibration], raw: Array
) -> list[Array] | None:
    """For each target, rows by classes. None if a calibration is lacking."""
    found = []
    for index, (target, block) in enumerate(zip(task.targets, task.split(raw), strict=True)):
        if not _gives_scores(task, target):
            chances = np.hstack([1 - block, block]) if target.kind == "binary" else block
            found.append(tempered(chances, rules[index].temperature) if task.metric == "logloss" else chances)
        elif index in calibrations:
            found.append(calibrations[index].apply(block[:, 0]))
        else:
            return None
    return found


def threshold(task: Task, rules: list[Rule]) -> float | None:
    """The chance above which the one yes-or-no target is called yes."""
    if [target.kind for target in task.targets] != ["binary"] or task.loss == "within":
        return None
    no, yes = rules[0].class_weights or (1, 1)
    return float(no / (no + yes))
