"""What separates a cross-validated score from the one that the test set will give."""

from collections.abc import Callable

import numpy as np

from foldwise_runtime import decisions, losses
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Task

RESAMPLES = 120
NOISE_DRAWS = 6

# The metric of some predictions, with each row counted so many times.
Scorer = Callable[[Array, Array | None], float]


def scorer(task: Task, rules: list[decisions.Rule], labels: Labels) -> Scorer:
    def score(predictions: Array, counts: Array | None) -> float:
        if counts is None:
            return decisions.score(task, rules, predictions, labels)
        rows = np.flatnonzero(counts)
        return decisions.score(task, rules, predictions[rows], labels.weighted(counts).take(rows))

    return score


def resamples(units: Array, random: np.random.Generator) -> list[Array]:
    """How often each row is drawn. Rows of one unit are drawn together, since their errors go together."""
    count = units.max() + 1
    return [np.bincount(random.integers(count, size=count), minlength=count)[units] for _ in range(RESAMPLES)]


def standard_error(score: Scorer, predictions: Array, draws: list[Array]) -> float:
    return float(np.nan_to_num(np.nanstd([score(predictions, counts) for counts in draws])))


def selection_optimism(task: Task, score: Scorer, candidates: Array, labels: Labels, draws: list[Array]) -> float:
    """Bootstrap bias correction (Tsamardinos et al., 2018): the overall winner's lead, on left-out rows, over the
    candidate that would have won without those rows."""
    row_losses = np.array([losses.row_losses(task, each, labels) for each in candidates])
    winner = int(row_losses.sum(axis=1).argmin())
    leads = []
    for counts in draws:
        rival, left_out = int((row_losses @ counts).argmin()), (counts == 0).astype(float)
        is_same = rival == winner or not left_out.any()
        leads.append(0 if is_same else score(candidates[winner], left_out) - score(candidates[rival], left_out))
    return float(np.nan_to_num(np.nanmean(leads)))


def rule_optimism(task: Task, score: Scorer, predictions: Array, labels: Labels, seed: int) -> float:
    """What a threshold or cut points gain from being fitted on the rows that they are scored on."""
    leads = []
    for donors, served in labels.random_splits(seed):
        counts = np.zeros(len(labels))
        counts[served] = 1
        rules = decisions.Decide().fit(predictions[donors], labels.take(donors), task)
        leads.append(score(predictions, counts) - scorer(task, rules, labels)(predictions, counts))
    return float(np.nan_to_num(np.nanmean(leads)))


def averaging_gain(task: Task, score: Scorer, predictions: Array, by_fold: Array, repeats: float, seed: int) -> float:
    """A validation row is predicted by one fold's models, and a test row by the mean of them all.

    The folds' disagreement on test rows is the noise that this mean removes. Adding that much again to the
    out-of-fold predictions costs about what removing it gains.
    """
    folds, is_class = len(by_fold), task.targets[0].is_class
    lift = (lambda values: _log_odds(task, values)) if is_class else (lambda values: values)
    centre = lift(by_fold).mean(axis=0)
    noise = (lift(by_fold) - centre) * np.sqrt(folds / (folds - 1) * (1 / repeats - 1 / folds))
    # Each validation row borrows from the test row whose prediction stands at the same quantile.
    twins = np.argsort(centre[:, 0])[np.argsort(np.argsort(predictions[:, 0])) * len(centre) // len(predictions)]
    random = np.random.default_rng(seed)
    noisy = []
    for _ in range(NOISE_DRAWS):
        drawn = noise[random.integers(folds, size=len(twins)), twins]
        for values in (lift(predictions) + drawn, lift(predictions) - drawn):
            noisy.append(score(_probabilities(task, values) if is_class else values, None))
    return float(score(predictions, None) - np.mean(noisy))


def _log_odds(task: Task, probabilities: Array) -> Array:
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    is_pair = np.concatenate([[target.kind == "binary"] * target.width for target in task.targets])
    return np.asarray(np.log(clipped) - np.where(is_pair, np.log1p(-clipped), 0))


def _probabilities(task: Task, log_odds: Array) -> Array:
    blocks = [np.exp(block) for block in task.split(log_odds)]
    return np.hstack([odds / (odds.sum(axis=1, keepdims=True) + (odds.shape[1] == 1)) for odds in blocks])
