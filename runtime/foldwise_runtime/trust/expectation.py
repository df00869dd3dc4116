"""What separates a cross-validated score from the one that the test set will give."""

from collections.abc import Callable

import numpy as np

from foldwise_runtime import decisions, losses
from foldwise_runtime.rows import Labels
from foldwise_runtime.tables import Array
from foldwise_runtime.task import Task

RESAMPLES = 120
# Of a task with many targets, each of which is scored in every resample.
MOST_SCORINGS = 1200
LEAST_RESAMPLES = 20
NOISE_DRAWS = 6
SHUFFLES = 12

# The metric of some predictions, with each row counted so many times.
Scorer = Callable[[Array, Array | None], float]


def scorer(task: Task, rules: list[decisions.Rule], labels: Labels) -> Scorer:
    def score(predictions: Array, counts: Array | None) -> float:
        if counts is None:
            return decisions.score(task, rules, predictions, labels)
        rows = np.flatnonzero(counts)
        return decisions.score(task, rules, predictions[rows], labels.weighted(counts).take(rows))

    return score


def resamples(units: Array, random: np.random.Generator, targets: int = 1) -> list[Array]:
    """How often each row is drawn. Rows of one unit are drawn together, since their errors go together."""
    count, draws = units.max() + 1, int(np.clip(MOST_SCORINGS // targets, LEAST_RESAMPLES, RESAMPLES))
    return [np.bincount(random.integers(count, size=count), minlength=count)[units] for _ in range(draws)]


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
    for fitted_on, holdout in labels.random_splits(seed):
        counts = np.zeros(len(labels))
        counts[holdout] = 1
        rules = decisions.Decide().fit(predictions[fitted_on], labels.take(fitted_on), task)
        leads.append(score(predictions, counts) - scorer(task, rules, labels)(predictions, counts))
    return float(np.nan_to_num(np.nanmean(leads)))


class FoldNoise:
    """How the folds' models disagree on test rows, carried over to the out-of-fold predictions.

    Adding noise to predictions costs about what removing as much would gain, in any metric.
    """

    def __init__(self, task: Task, predictions: Array, by_fold: Array, seed: int) -> None:
        self._task, folds = task, len(by_fold)
        self._centre, lifted = self._lift(predictions), self._lift(by_fold)
        noise = (lifted - lifted.mean(axis=0)) * np.sqrt(folds / (folds - 1))
        # Each output of a validation row borrows from the test row whose own stands at the same quantile.
        places = predictions.argsort(axis=0).argsort(axis=0) * lifted.shape[1] // len(predictions)
        twins = np.take_along_axis(lifted.mean(axis=0).argsort(axis=0), places, axis=0)
        picks = np.random.default_rng(seed).integers(folds, size=(NOISE_DRAWS, *twins.shape))
        self._draws = noise[picks, twins, np.arange(twins.shape[1])]

    def _lift(self, values: Array) -> Array:
        return _log_odds(self._task, values) if self._task.targets[0].is_class else values

    def cost(self, measure: Callable[[Array], float], variance: float) -> float:
        """How far a measure falls under this multiple of one fold's variance."""

        def measured(noise: Array | float) -> float:
            values = self._centre + noise
            return measure(_probabilities(self._task, values) if self._task.targets[0].is_class else values)

        noisy = [measured(sign * np.sqrt(variance) * draw) for draw in self._draws for sign in (1, -1)]
        return float(np.nan_to_num(measured(0) - np.mean(noisy)))


def luck(
    task: Task, score: Scorer, predictions: Array, labels: Labels, choices: float, seed: int
) -> tuple[float, float]:
    """The share of the predictions' agreement with the labels that early stopping explains, and their score with none.

    Each fold's last round is one parameter fitted to the validation rows, which flatters the loss as Akaike's
    criterion has it. Dealing the predictions out anew shows the loss where they and the labels do not agree at all.
    """
    random = np.random.default_rng(seed)
    shuffles = [random.permutation(predictions) for _ in range(SHUFFLES)]
    loss = losses.row_losses(task, predictions, labels).mean()
    agreement = np.mean([losses.row_losses(task, each, labels).mean() for each in shuffles]) - loss
    flattery = choices / len(labels) * (1 if task.loss == "logloss" else 2 * loss)
    share = 1.0 if agreement <= flattery else float(flattery / agreement)
    return share, float(np.nan_to_num(np.nanmean([score(each, None) for each in shuffles])))


def _log_odds(task: Task, probabilities: Array) -> Array:
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    is_pair = np.concatenate([[target.kind == "binary"] * target.width for target in task.targets])
    return np.asarray(np.log(clipped) - np.where(is_pair, np.log1p(-clipped), 0))


def _probabilities(task: Task, log_odds: Array) -> Array:
    blocks = [np.exp(block) for block in task.split(log_odds)]
    return np.hstack([odds / (odds.sum(axis=1, keepdims=True) + (odds.shape[1] == 1)) for odds in blocks])
