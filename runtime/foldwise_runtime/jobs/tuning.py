"""Optuna as a pure function: the trial history lives in TypeScript."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

RANDOM_TRIALS = 4


def _distribution(span: dict[str, Any]) -> BaseDistribution:
    if "choices" in span:
        return CategoricalDistribution(span["choices"])
    return (IntDistribution if span["integer"] else FloatDistribution)(span["low"], span["high"], log=span["log"])


def suggest(job: dict[str, Any]) -> dict[str, Any]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: _distribution(span) for name, span in job["space"].items()}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=job["seed"]))
    for trial in job["history"]:
        study.add_trial(optuna.trial.create_trial(params=trial["params"], distributions=space, value=trial["loss"]))
    return {"params": study.ask(space).params}
