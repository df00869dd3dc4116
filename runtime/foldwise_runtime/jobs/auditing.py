"""Jobs that say how far the data and the score can be trusted."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise_runtime import decisions, losses
from foldwise_runtime.harness import SHARED, Harness
from foldwise_runtime.intervals.bands import scored_labels
from foldwise_runtime.jobs.comparing import paired
from foldwise_runtime.metrics import Scored, auc
from foldwise_runtime.operators import STORED
from foldwise_runtime.predictor import blended
from foldwise_runtime.probabilities import fit_calibrations, probabilities
from foldwise_runtime.rows import Labels, Rows
from foldwise_runtime.tables import Array, take
from foldwise_runtime.task import Target, Task
from foldwise_runtime.trust import errors, expectation

DRIFT_ROWS = 3000
DRIFT_CELLS = 300_000
# Each resample scores every output, so a task with many gets fewer rows, and then fewer resamples.
ESTIMATE_ROWS = 20_000
LEAST_ESTIMATE_ROWS = 1000
ESTIMATE_CELLS = 200_000
# Over shuffled predictions, in standard errors. The best of many models on noise reaches less.
SURE_LEAD = 5


def drift(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Adversarial validation: how well the graph's model tells test rows from training rows."""
    node, data, random = harness.graph.last, harness.data, np.random.default_rng(harness.data.seed)
    table = harness.inputs(node, SHARED)
    size = min(DRIFT_ROWS, max(300, DRIFT_CELLS // len(table) // 2))
    sides = [random.permutation(side)[:size] for side in (np.arange(job["ownRows"]), data.test)]
    rows = random.permutation(np.concatenate(sides))
    everything = Rows(take(table, rows), Labels((rows >= data.train_rows).astype(float)[:, None]))
    context = replace(harness.context(node), task=Task((Target("binary", 2),), "auc", loss="logloss"))
    model, halves, scores, importance = node.operator(), np.array_split(np.arange(len(rows)), 2), [], dict[str, float]()
    for seen, unseen in (halves, halves[::-1]):
        fitted = model.fit(everything.take(seen), None, context)
        held = everything.take(unseen)
        scores.append(auc(Scored(held.labels.values[:, 0], model.apply(fitted.state, held.table, context)[:, 0])))
        importance = {name: importance.get(name, 0) + share / 2 for name, share in fitted.importance.items()}
    # The standard error of an AUC between two samples that are alike.
    error = np.sqrt((len(rows) + 1) / (12 * len(sides[0]) * len(sides[1])))
    return {"auc": float(np.nan_to_num(np.mean(scores), nan=0.5)), "error": float(error), "importance": importance}


def estimate(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """The parts of the expected score, in the metric's units, and the tables of errors."""
    data, task = harness.data, harness.data.task
    most_rows = int(np.clip(ESTIMATE_CELLS // task.width, LEAST_ESTIMATE_ROWS, ESTIMATE_ROWS))
    rows = data.labels.take(data.validated).sample(most_rows)
    predictions = harness.members(harness.graph.last)[0]
    labels, predictions = scored_labels(harness, predictions).take(rows), predictions[rows]
    rules = decisions.Decide().fit(predictions, labels, task)
    score = expectation.scorer(task, rules, labels)
    draws = expectation.resamples(labels.units(), np.random.default_rng(data.seed), len(task.targets))
    candidates = np.array([harness.cache.get(key, SHARED, "oof")[rows] for key in job["candidates"]])

    selection = expectation.selection_optimism(task, score, candidates, labels, draws)
    repeats = sum(len(data.pair(fold)[1]) for fold in data.folds) / len(data.validated)
    choices = job["stoppedShare"] * len(data.folds) / repeats * len(rows) / len(data.validated)
    luck, by_chance = expectation.luck(task, score, predictions, labels, choices, data.seed)
    lead = score(predictions, None) - by_chance
    # What selection has taken off the lead is not taken off twice.
    has_lead_left = lead * (lead - selection) > 0
    stopping = luck * (lead - selection) if has_lead_left else 0.0

    error = expectation.standard_error(score, predictions, draws)
    may_be_chance = has_lead_left and abs(lead) < SURE_LEAD * error
    by_constant = losses.row_losses(
        task, np.broadcast_to(losses.best_constant(task, labels), predictions.shape), labels
    )

    def skill(values: Array) -> dict[str, float]:
        return paired(by_constant, losses.row_losses(task, values, labels), labels)

    averaging = 0.0
    # On a test set that is unlike train, the folds' models disagree for reasons that averaging does not mend.
    if len(data.folds) > 1 and len(data.test) and labels.times is None and not job["isShifted"]:
        by_fold = np.array([_fold_on_test(harness, fold, most_rows) for fold in data.folds])
        noise = expectation.FoldNoise(task, predictions, by_fold, data.seed)
        # A validation row is predicted by one fold's models in each repeat, and a test row by the mean of them all.
        averaged = 2 if data.predicts_test_once else len(data.folds)
        averaging = (1 - luck) * noise.cost(lambda values: score(values, None), max(0, 1 / repeats - 1 / averaged))

    known = labels.known(0)
    block, truth, is_class = task.split(predictions)[0][known], labels.values[known, 0], task.targets[0].is_class
    # As `predict` gives them, so that a threshold means the same there.
    is_pair = task.targets[0].kind == "binary"
    chances = is_pair and probabilities(task, rules, fit_calibrations(task, predictions, labels), predictions)
    shown = take({name: data.table[name] for name in job["columns"]}, data.validated[rows])
    return {
        "rows": len(rows),
        "error": error,
        "selection": selection,
        "rule": expectation.rule_optimism(task, score, predictions, labels, data.seed)
        if decisions.is_fitted(task)
        else 0,
        "stopping": stopping,
        "doubt": lead - selection - stopping if may_be_chance else 0,
        "skill": skill(predictions),
        "baselineSkill": skill(harness.cache.get(job["baseline"], SHARED, "oof")[rows])
        if job.get("baseline")
        else None,
        "averaging": averaging,
        "errors": {
            "confusion": errors.confusion(task, rules[0], block, truth),
            "calibration": errors.calibration(block, truth) if is_class else None,
            "thresholds": errors.thresholds(chances[0][known, 1], labels.take(known)) if chances else None,
            "residuals": None if is_class else errors.residuals(task, block, truth),
            "segments": errors.worst_segments(shown, losses.row_losses(task, predictions, labels), labels),
        },
    }


def _fold_on_test(harness: Harness, fold: str, most_rows: int) -> Array:
    rows = min(most_rows, len(harness.data.compared_test))
    (node,) = harness.graph.inputs(harness.graph.last)
    return blended(
        harness.graph,
        node,
        harness.data.task,
        harness.final_state,
        lambda model: harness.cache.get(model.key, SHARED if model.type == STORED else fold, "test")[:rows],
    )
