"""The run's own folds where they fit the rows, and otherwise new ones of the same kind."""

import base64
import gzip
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from foldwise_runtime.tables import Array

# A fold is a row of these, one for each training row.
NEITHER, TRAINS, VALIDATES = 0, 1, 2

# Of the training rows: the first target, and their `group`, `time`, `query`, given `fold` and backtest `window`.
Roles = Mapping[str, Array]


def stored_folds(split: dict[str, Any], roles: Roles, own: int) -> Array | None:
    if not split.get("stored") or "fold" in roles or "window" in roles:
        return None
    folds = np.frombuffer(gzip.decompress(base64.b64decode(split["stored"])), np.uint8).reshape(split["folds"], -1)
    fits = folds.shape[1] == len(roles["target0"]) and not (folds[:, own:] == VALIDATES).any()
    return folds if fits and not any(_leaking(fold, roles, split.get("gap", 0)).any() for fold in folds) else None


def _leaking(fold: Array, roles: Roles, gap: float) -> Array:
    """The training rows that are not `gap` earlier than the fold's validation rows, or share a group with them."""
    groups = roles.get("group", np.zeros(len(fold)))
    if "time" in roles:
        starts = pd.Series(np.where(fold == VALIDATES, roles["time"], np.inf)).groupby(groups).transform("min")
        lead = starts.to_numpy() - roles["time"]
        return np.asarray((fold == TRAINS) & ((lead <= 0) | (lead < gap)))
    return np.asarray((fold == TRAINS) & ("group" in roles) & np.isin(groups, groups[fold == VALIDATES]))


def _latest(split: dict[str, Any], roles: Roles) -> list[Array]:
    times = pd.Series(roles["time"]).groupby(roles.get("group", np.zeros(len(roles["time"]))))
    later = ((times.transform("size") - times.rank(method="min")) / times.transform("size")).to_numpy()
    # A moment with many rows may span several shares, and is then one period.
    counted = np.unique(later // split["share"], return_inverse=True)[1]
    periods = np.where(times.rank(method="min") == 1, np.inf, counted)
    return [np.select([periods == back, periods > back], [VALIDATES, TRAINS]) for back in range(split["folds"])][::-1]


def _backtests(split: dict[str, Any], roles: Roles) -> list[Array]:
    windows = roles["window"]
    kinds = ([(windows == back) & (roles["has_history"] > 0), windows > back] for back in range(split["folds"]))
    return [np.select(each, [VALIDATES, TRAINS]) for each in kinds][::-1]


def _dealt(split: dict[str, Any], roles: Roles, seed: int) -> list[Array]:
    """Rows, or whole groups, are dealt out like cards, in order of their class or query."""
    parts, random, folds = split["parts"], np.random.default_rng(seed), list[Array]()
    units = roles.get("group", np.arange(len(roles["target0"])))
    _, first, codes = np.unique(units, return_index=True, return_inverse=True)
    strata = roles.get("query", roles["target0"] if split["isStratified"] else np.zeros(len(units)))[first]
    while len(folds) < split["folds"]:
        dealt = np.argsort(np.lexsort((random.permutation(len(first)), strata)))[codes] % parts
        folds += [np.where(dealt == part, VALIDATES, TRAINS) for part in range(parts)]
    return folds[: split["folds"]]


def _given(names: Array) -> list[Array]:
    """A row with no fold, or a negative one, is only trained on."""
    cells = pd.Series(names)
    cells = cells.mask(pd.to_numeric(cells, errors="coerce") < 0)
    return [np.where(cells == name, VALIDATES, TRAINS) for name in cells.dropna().unique()]


def new_folds(split: dict[str, Any], roles: Roles, own: int, seed: int) -> Array:
    """Rows past the first `own` are from outside, and are never validated on."""
    inside = {name: column[:own] for name, column in roles.items()}
    if "fold" in roles:
        folds = _given(inside["fold"])
    elif "window" in roles:
        folds = _backtests(split, inside)
    else:
        folds = _latest(split, inside) if "time" in roles else _dealt(split, inside, seed)
    if split.get("gap", 0):
        folds = [np.where(_leaking(fold, inside, split.get("gap", 0)), NEITHER, fold) for fold in folds]
    if len(folds) != split["folds"] or not all({TRAINS, VALIDATES} <= set(np.unique(fold)) for fold in folds):
        raise ValueError(
            f"The {own} labelled rows cannot be cut into {split['folds']} folds as the run's were. "
            "Give it more rows, of more groups or times."
        )
    whole = np.pad(folds, ((0, 0), (0, len(roles["target0"]) - own)), constant_values=TRAINS)
    for fold in whole:
        fold[own:][_leaking(fold, roles, split.get("gap", 0))[own:]] = NEITHER
    return np.asarray(whole)
