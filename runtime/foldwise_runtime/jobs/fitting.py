"""Jobs that build features and fit models."""

import json
import time
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise_runtime.cache import write_atomically
from foldwise_runtime.dataset import ALL_ROWS
from foldwise_runtime.forecasting.forecaster import Forecaster
from foldwise_runtime.groups import group_means
from foldwise_runtime.harness import SHARED, Harness
from foldwise_runtime.losses import smooth_loss
from foldwise_runtime.pooling import pooled
from foldwise_runtime.screening import explained
from foldwise_runtime.tables import Array, take

SCREEN_ROWS = 10_000
QUICK_SECONDS = 0.12
CHEAP_SECONDS = 0.6
CACHED_ROWS = 200_000
PROBE_TARGETS = 4
PROBE_PREDICTED_ROWS = 30_000
WARM_UP_ROWS = 300
# The seeds of a model's refits are this far apart.
REPEAT_SEEDS = 7919


def build(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    harness.columns(harness.graph.last, SHARED)
    return {}


def fit(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    node, fold, part, data, cache = harness.graph.last, job["fold"], job["part"], harness.data, harness.cache
    model = node.operator(**({"rounds": job["rounds"]} if "rounds" in job else {}))
    table, context = harness.inputs(node, fold), harness.context(node)
    context = replace(context, seed=context.seed + REPEAT_SEEDS * job.get("repeat", 0))
    train_rows, valid_rows = data.pair(fold)

    started = time.perf_counter()
    if fold == ALL_ROWS:
        valid, valid_rows, context = None, data.refit_check_rows, replace(context, smearing=job.get("smearing", ()))
    else:
        valid = harness.labelled(table, valid_rows)
    fitted = model.fit(harness.labelled(table, train_rows), valid, context)

    state = fitted.state

    def predicted(rows: Array) -> Array:
        if len(rows) == 0:
            return np.empty((0, data.task.width))
        return pooled(model.apply(state, take(table, rows), context), data.pools(rows))

    test_rows, test_seconds = data.tested(fold), 0.0
    if isinstance(model, Forecaster):
        on_valid = predicted(valid_rows if valid else valid_rows[:0])
        # Test is forecast from all the history that there is, and only by the latest fit.
        if fold == data.folds[-1]:
            latest = np.delete(np.arange(data.train_rows), train_rows)
            state = model.renewed(state, harness.labelled(table, latest), context)
        on_test = predicted(data.test if fold in (ALL_ROWS, data.folds[-1]) else data.test[:0])
    elif len(test_rows) > len(data.compared_test):
        on_valid, test_started = predicted(valid_rows), time.perf_counter()
        on_test, test_seconds = predicted(test_rows), time.perf_counter() - test_started
    else:
        on_valid, on_test = np.split(predicted(np.concatenate([valid_rows, test_rows])), [len(valid_rows)])
    if not (np.isfinite(on_valid).all() and np.isfinite(on_test).all()):
        raise ValueError("Its predictions hold NaN or infinity.")
    cache.put_state(node.key, part, state)
    cache.put(node.key, part, "valid", on_valid)
    cache.put(node.key, part, "test", on_test)
    result = {
        "loss": smooth_loss(data.task, on_valid, valid.labels) if valid else None,
        "rounds": max(fitted.rounds, default=None),
        "importance": fitted.importance,
        "smearing": fitted.smearing,
        "fitSeconds": time.perf_counter() - started,
        "testSeconds": test_seconds,
    }
    # Written last: a resumed run takes it as proof that the fit is whole.
    write_atomically(cache.path(node.key, part, "json"), json.dumps(result).encode())
    return result


def probe(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """Times a fold at two small amounts of effort, which separates a model's set-up from its cost per round."""
    node, data, fold = harness.graph.last, harness.data, harness.data.folds[-1]
    table, context = harness.inputs(node, fold), harness.context(node)
    # Each target is fitted apart, so a few of them tell the cost of all.
    context = replace(context, task=replace(data.task, targets=data.task.targets[:PROBE_TARGETS]))
    targets = len(data.task.targets) / len(context.task.targets)
    train_rows, valid_rows = data.pair(fold)
    own_test = data.test[:: len(data.folds)] if data.predicts_test_once else data.test
    predicted_rows = np.concatenate([valid_rows, own_test])
    most_rows = node.params.get("maxRows") or len(train_rows)

    def timed(amount: int, step: int) -> float:
        """On one row in every `step`."""
        model = node.operator(**{job["param"]: amount}, max_rows=-(-most_rows // step))
        train, valid = (harness.labelled(table, rows[::step]) for rows in (train_rows, valid_rows))
        thinning = -(-len(predicted_rows[::step]) // PROBE_PREDICTED_ROWS)
        predicted, started = take(table, predicted_rows[:: step * thinning]), time.perf_counter()
        state, fitted = model.fit(train, valid, context).state, time.perf_counter()
        model.apply(state, predicted, context)
        return fitted - started + thinning * (time.perf_counter() - fitted)

    few, more = job["amounts"]
    step = max(1, min(most_rows, len(train_rows)) // job["rows"])
    # A library's first fit pays for things that no later one does.
    timed(1, -(-len(train_rows) // WARM_UP_ROWS))
    first = timed(few, step)
    # The timer's noise would swamp so short a fit.
    more *= 2 if first < QUICK_SECONDS else 1
    second = timed(more, step)
    # A slow first fit would hide the cost of the rounds, so a cheap one is timed again.
    first = min(first, timed(few, step)) if first < CHEAP_SECONDS else first
    # A row costs more once the rows outgrow the processor's caches.
    scale = targets * step * max(1, min(most_rows, len(train_rows)) / CACHED_ROWS) ** 0.1
    return {"amounts": [few, more], "seconds": [scale * first, scale * second]}


def screen(harness: Harness, job: dict[str, Any]) -> dict[str, Any]:
    """How much of a model's residual each column of a label-free node explains."""
    node, data = harness.graph.last, harness.data
    chosen = np.arange(0, len(data.validated), -(-len(data.validated) // SCREEN_ROWS))
    rows = data.validated[chosen]
    predictions = harness.out_of_fold(harness.graph.nodes[job["model"]])[chosen]
    residuals = np.nan_to_num(data.task.responses(data.labels.values[rows]) - predictions)
    if (queries := data.labels.queries) is not None:
        # What is the same for a whole query cannot reorder it.
        codes = np.unique(queries[rows], return_inverse=True)[1]
        residuals = residuals - group_means(codes, residuals[:, 0], codes.max() + 1)[codes, None]
    operator, whole, context = node.operator(), harness.inputs(node, SHARED), harness.context(node)
    table = take(whole, rows)
    state = operator.fit(whole if getattr(operator, "needs_all_rows", False) else table, context)
    return {"gains": explained(residuals, operator.apply(state, table, context), data.labels.take(rows).weights)}
