"""The likely size of a row's error, going by its columns and its prediction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise_runtime.models.lightgbm import LightGbm
from foldwise_runtime.rows import Context, Labels, Rows
from foldwise_runtime.tables import Array, Table, take
from foldwise_runtime.task import Target, Task

MOST_ROWS = 30_000
MOST_COLUMNS = 100
POWERS = np.linspace(0, 1.6, 17)
PREDICTION = "\0prediction"


def log_sizes(errors: Array) -> Array:
    """Without a floor, the errors that happen to be next to 0 would count for most."""
    return np.asarray(np.log(np.abs(errors) + 0.1 * (np.median(np.abs(errors)) or np.abs(errors).mean() or 1)))


def _model(rows: int) -> LightGbm:
    return LightGbm(
        rounds=80,
        learning_rate=0.06,
        loss="l2",
        row_share=0.7,
        column_share=0.6,
        l2=10,
        categories="codes",
        leaves=int(np.clip(rows // 400, 3, 16)),
        min_leaf=int(np.clip(rows // 25, 10, 100)),
        max_bins=63,
        extra_trees=False,
        max_rows=MOST_ROWS,
    )


@dataclass(frozen=True)
class RowSpread:
    kinds: dict[str, str]
    state: Any = None
    # The power of what the model says that held best on rows that it had not seen.
    trust: float = 0

    @classmethod
    def fit(cls, rows: Rows, predictions: Array, errors: Array, context: Context) -> tuple["RowSpread", Array]:
        """Also gives each row's spread, by a model that did not see its error."""
        usable = [name for name in rows.table if context.kinds[name] in ("number", "category")]
        spread = cls({name: context.kinds[name] for name in usable[:MOST_COLUMNS]})
        table, inner = spread._inputs(rows.table, predictions, context)
        sizes = log_sizes(errors)
        given = Rows(table, Labels((sizes - sizes.mean())[:, None]))
        model, unseen = _model(len(errors)), np.zeros(len(errors))
        for fitted_on, holdout in rows.labels.random_splits(context.seed):
            if len(fitted_on):
                state = model.fit(given.take(fitted_on), None, inner).state
                unseen[holdout] = model.apply(state, take(table, holdout), inner)[:, 0]
        # The likeliest power, were the errors Laplacian.
        costs = [np.mean(np.abs(errors) * np.exp(-power * (unseen - unseen.mean()))) for power in POWERS]
        trust = float(POWERS[np.argmin(costs)])
        return replace(spread, state=model.fit(given, None, inner).state, trust=trust), np.exp(trust * unseen)

    def _inputs(self, table: Table, predictions: Array, context: Context) -> tuple[Table, Context]:
        inner = replace(context, kinds={**self.kinds, PREDICTION: "number"}, task=Task((Target("regression"),), "rmse"))
        return {**{name: table[name] for name in self.kinds}, PREDICTION: predictions}, inner

    def apply(self, table: Table, predictions: Array, context: Context) -> Array:
        return np.asarray(
            np.exp(self.trust * _model(0).apply(self.state, *self._inputs(table, predictions, context))[:, 0])
        )
