"""Learns src/families/portfolio.json from a store, and judges the method by leaving out one data set at a time.

Usage: learn.py STORE [STORE ...]
"""

import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from store import Choice, StoredTable, read_store

from foldwise_runtime import losses
from foldwise_runtime.ensembles import Blend, blend_weights
from foldwise_runtime.tables import Array

OUTPUT = Path(__file__).parents[2] / "src" / "families" / "portfolio.json"
SIZES = (1000, 7000, 40_000)
# A table counts less the further the logarithm of its rows is from a portfolio's, and for another kind of target.
SIZE_SPREAD, OTHER_TARGET = 1.2, 0.4
MOST_PRESETS = 18
# The shares of a blend that a newcomer is tried at.
STEPS = np.array([0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1])
# Gains count in full up to about this share of the loss, and ever less beyond, so that no one table decides.
USUAL_GAIN = 0.004
# The core seconds that the portfolio is judged at. A run of a minute on two cores leaves it about the second.
BUDGETS = (20, 55, 150)

Portfolio = tuple[Choice, ...]


@dataclass(frozen=True)
class Kind:
    rows: int
    has_classes: bool

    def weight_of(self, table: StoredTable) -> float:
        nearness = np.exp(-0.5 * (np.log(table.shape["rows"] / self.rows) / SIZE_SPREAD) ** 2)
        return float(nearness * (1 if table.shape["hasClasses"] == self.has_classes else OTHER_TARGET))


KINDS = [Kind(rows, has_classes) for rows in SIZES for has_classes in (True, False)]


def blend(table: StoredTable, portfolio: Portfolio) -> tuple[Array, Array]:
    """Its predictions of the validation rows, which choose the weights, and of the test rows."""
    fits = [table.baseline, *(table.fits[choice] for choice in portfolio if choice in table.fits)]
    valid, test = np.array([fit.valid for fit in fits]), np.array([fit.test for fit in fits])
    mean = Blend(blend_weights(valid, table.valid, table.task).tolist(), log_odds=True)
    return mean.apply(None, valid, table.task), mean.apply(None, test, table.task)


@cache
def gains(table: StoredTable, portfolio: Portfolio) -> dict[Choice, float]:
    """The share of the loss that each fit would save, mixed in at the step that suits the validation rows.

    It is the mean over those rows and the test rows: the first flatter it, and the second alone are too few.
    """
    valid, test = blend(table, portfolio)
    terms, before = losses.terms(table.task, valid, table.valid), losses.smooth_loss(table.task, test, table.test)
    found = {}
    for choice, fit in table.fits.items():
        change = losses.terms(table.task, fit.valid, table.valid) - terms
        on_valid = losses.total(table.task, terms + STEPS[:, None, None] * change, None)
        mixed = test + STEPS[np.argmin(on_valid)] * (fit.test - test)
        found[choice] = (
            1 - (on_valid.min() / on_valid[0] + losses.smooth_loss(table.task, mixed, table.test) / before) / 2
        )
    return found


def seconds_of(choice: Choice, weights: dict[StoredTable, float]) -> float:
    having = [table for table in weights if choice in table.fits]
    return float(np.average([each.fits[choice].seconds for each in having], weights=[weights[each] for each in having]))


def learn(tables: list[StoredTable], kind: Kind) -> dict[Choice, float]:
    """Presets with their seconds. Each is the one that adds most to those before it, for the seconds that it takes."""
    weights = {table: weight for table in tables if (weight := kind.weight_of(table)) > 0.1}
    seconds = {choice: seconds_of(choice, weights) for table in weights for choice in table.fits}
    portfolio: Portfolio = ()

    def worth(choice: Choice) -> float:
        found = [gains(table, portfolio).get(choice, 0) / USUAL_GAIN for table in weights]
        return float(np.arcsinh(found) @ list(weights.values())) / seconds[choice]

    while len(portfolio) < MOST_PRESETS:
        best = max((each for each in seconds if all(each.preset != own.preset for own in portfolio)), key=worth)
        if worth(best) <= 0:
            break
        portfolio += (best,)
    return {choice: seconds[choice] for choice in portfolio}


def within(table: StoredTable, portfolio: Portfolio, budget: float) -> Portfolio:
    spent = np.cumsum([table.fits[choice].seconds if choice in table.fits else 0 for choice in portfolio])
    return portfolio[: np.searchsorted(spent, budget)]


def left_out_errors(tables: list[StoredTable], table: StoredTable) -> list[float]:
    """Over the baseline's: at each budget with a portfolio learned on the other data sets, then with every fit."""
    kind = max(KINDS, key=lambda each: (each.has_classes == table.shape["hasClasses"], each.weight_of(table)))
    portfolio = tuple(learn([other for other in tables if other.name != table.name], kind))
    chosen = [*(within(table, portfolio, budget) for budget in BUDGETS), tuple(table.fits)]
    return [table.error(blend(table, each)[1]) / table.error(table.baseline.test) for each in chosen]


def main() -> None:
    tables = [table for folder in sys.argv[1:] for table in read_store(Path(folder))]
    portfolios = [
        {
            "rows": kind.rows,
            "hasClasses": kind.has_classes,
            "presets": [{"name": each.preset, "seconds": round(cost, 1)} for each, cost in learn(tables, kind).items()],
        }
        for kind in KINDS
    ]
    OUTPUT.write_text(json.dumps(portfolios) + "\n")
    print(f"Wrote {OUTPUT}. Error over the baseline's, leaving one data set out:")
    errors = np.array([left_out_errors(tables, table) for table in tables]).T
    for label, ratios in zip([*(f"{budget} core seconds" for budget in BUDGETS), "every fit"], errors, strict=True):
        print(f"{label}: geometric mean {geometric_mean(ratios):.4f}, median {np.median(ratios):.4f}")


if __name__ == "__main__":
    main()
