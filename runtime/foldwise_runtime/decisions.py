"""The last step: turn a model's predictions into the values that the metric rewards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from foldwise_runtime.metrics import METRICS, Scored, f1
from foldwise_runtime.ranking_metrics import ranking_score
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Target, Task

MOST_ROWS = 100_000
LABEL_METRICS = ("accuracy", "balanced_accuracy", "f1", "f1_macro", "f1_micro", "mcc", "qwk")
RELATIVE_METRICS = ("mape", "smape", "rmspe")
SMALLEST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Rule:
    """One target's fitted settings. Which of them matter depends on the metric."""

    class_weights: tuple[float, ...] = ()
    temperature: float = 1.0
    cuts: tuple[float, ...] = ()
    scale: float = 1.0
    floor: float = -np.inf
    # For a metric of quantiles: how many of a row's spreads each lies from its prediction.
    offsets: tuple[float, ...] = ()


def error_quantiles(errors: Array, levels: Sequence[float]) -> Array:
    """Placed so that the next error, too, falls below each as often as its level says."""
    return np.asarray(np.quantile(errors, levels, method="weibull"))


def _spreads(labels: Labels) -> Array:
    return np.ones(len(labels)) if labels.scales is None else labels.scales


def tempered(probabilities: Array, temperature: float) -> Array:
    sharpened = np.maximum(probabilities, SMALLEST_PROBABILITY) ** (1 / temperature)
    return np.asarray(sharpened / sharpened.sum(axis=1, keepdims=True))


def apply_rule(task: Task, target: Target, rule: Rule, block: Array) -> Array:
    if target.kind == "regression":
        return np.asarray(np.maximum(task.from_space(block[:, 0]) * rule.scale, rule.floor))
    if target.kind == "ordinal":
        return np.asarray(np.array(target.grades)[np.searchsorted(rule.cuts, block[:, 0])])
    probabilities = np.hstack([1 - block, block]) if target.kind == "binary" else block
    if task.metric == "map":
        return np.argsort(-probabilities, axis=1, kind="stable")[:, : task.top_k]
    if task.metric in LABEL_METRICS:
        return np.asarray(np.argmax(probabilities * (rule.class_weights or 1), axis=1))
    if task.metric == "logloss":
        probabilities = tempered(probabilities, rule.temperature)
    return probabilities[:, 1] if target.kind == "binary" else probabilities


def _score(task: Task, index: int, rule: Rule, block: Array, labels: Labels) -> float:
    target, known = task.targets[index], labels.known(index)
    block, labels = block[known], labels.take(known)
    if len(block) == 0 or (labels.weights is not None and not labels.weights.any()):
        return np.nan
    truth = task.from_space(labels.values[:, index])
    if task.parts and labels.queries is not None:
        return ranking_score(task.parts, truth, block[:, 0], labels.queries, labels.weights)
    if task.levels:
        values = np.maximum(task.from_space(block + _spreads(labels)[:, None] * rule.offsets), rule.floor)
    else:
        values = apply_rule(task, target, rule, block)
    return METRICS[task.metric].score(Scored(truth, values, labels.weights, labels.scales, task.levels))


def _best(rules: Sequence[Rule], merit: Callable[[Rule], float], smooth: bool = False) -> Rule:
    merits = np.nan_to_num([merit(rule) for rule in rules], nan=-1e30)
    if smooth:
        # A step metric is jagged; a broad hump carries over to new rows better than the tallest spike.
        merits = np.convolve(np.pad(merits, 2, mode="edge"), [1, 2, 3, 2, 1], mode="valid")
    tied = np.flatnonzero(merits >= merits.max() - 1e-12)
    return rules[int(tied[len(tied) // 2])]


def is_fitted(task: Task) -> bool:
    """Whether the rule is searched for, and so can overfit."""
    return task.metric in ("f1", "f1_macro", "mcc", "qwk", "logloss", *RELATIVE_METRICS)


def _fit_rule(task: Task, index: int, block: Array, labels: Labels) -> Rule:
    known = labels.known(index)
    block, labels = block[known], labels.take(known)
    if task.parts or len(block) == 0:
        return Rule()
    target, truth = task.targets[index], labels.values[:, index]
    sign = 1 if METRICS[task.metric].higher_is_better else -1

    def merit(rule: Rule) -> float:
        return sign * _score(task, index, rule, block, labels)

    if target.kind == "regression":
        floor = 0.0 if task.from_space(truth).min() >= 0 else -np.inf
        if task.levels:
            offsets = error_quantiles((truth - block[:, 0]) / _spreads(labels), task.levels)
            return Rule(floor=floor, offsets=tuple(offsets))
        scales = np.linspace(0.7, 1.1, 41) if task.metric in RELATIVE_METRICS else np.ones(1)
        return _best([Rule(scale=scale, floor=floor) for scale in scales], merit)
    if target.kind == "ordinal":
        # Predictions huddle around the mean while kappa rewards spread, so the cuts move inward.
        grades, centre = np.array(target.grades), truth.mean()
        midpoints, step = (grades[1:] + grades[:-1]) / 2, np.diff(grades).mean()
        settings = product(np.linspace(0.3, 1.05, 16), np.linspace(-0.2, 0.2, 9) * step)
        return _best([Rule(cuts=tuple(centre + (midpoints - centre) * a + b)) for a, b in settings], merit)
    if task.metric == "logloss":
        return _best([Rule(temperature=t) for t in np.geomspace(0.8, 1.25, 11)], merit)
    if task.metric in ("accuracy", "f1_micro") or task.metric not in LABEL_METRICS:
        return Rule()
    shares = (np.bincount(truth.astype(int), labels.weights, target.classes) + 1) / len(truth)
    if task.metric == "balanced_accuracy":
        return Rule(class_weights=tuple(1 / shares))
    if target.kind == "binary":
        return _best([Rule(class_weights=(1, odds)) for odds in np.geomspace(1 / 4, 64, 57)], merit, smooth=True)
    return _best([Rule(class_weights=tuple(shares**-power)) for power in np.linspace(0, 1, 21)], merit, smooth=True)


@dataclass(frozen=True)
class Decide:
    """`submit.table`: thresholds, cut points, a temperature or a scale, fitted out of fold."""

    def fit(self, predictions: Array, labels: Labels, task: Task) -> list[Rule]:
        rows = np.arange(len(labels))
        if len(rows) > MOST_ROWS:
            rows = np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)
        blocks = task.split(predictions[rows])
        return [_fit_rule(task, index, block, labels.take(rows)) for index, block in enumerate(blocks)]

    def apply(self, rules: list[Rule], predictions: Array, task: Task) -> Array:
        parts = zip(task.targets, rules, task.split(predictions), strict=True)
        return np.column_stack([apply_rule(task, *part) for part in parts]).astype(np.float64)


@dataclass(frozen=True)
class Rank(Decide):
    """`submit.rank`: only the order within a query counts, so the scores go out as they are."""

    def apply(self, rules: list[Rule], predictions: Array, task: Task) -> Array:
        return predictions.astype(np.float64)


def _pooled_f1(called: Array, labels: Labels) -> float:
    """Micro F1 of several yes-or-no targets counts all their cells together."""
    known = ~np.isnan(labels.values)
    weights = None if labels.weights is None else np.broadcast_to(labels.weights[:, None], known.shape)[known]
    return f1(Scored(labels.values[known], called[known], weights))


def score(task: Task, rules: list[Rule], predictions: Array, labels: Labels) -> float:
    """The competition's metric; with several targets, their mean. NaN where it is undefined."""
    blocks = task.split(predictions)
    if task.metric == "f1_micro" and len(blocks) > 1 and all(target.kind == "binary" for target in task.targets):
        return _pooled_f1(Decide().apply(rules, predictions, task), labels)
    scores = np.array([_score(task, index, rule, blocks[index], labels) for index, rule in enumerate(rules)])
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else np.nan
