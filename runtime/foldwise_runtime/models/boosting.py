"""What the three boosting libraries share."""

from dataclasses import dataclass

from foldwise_runtime.models.base import Model
from foldwise_runtime.models.encoding import TreeEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Table

MOST_NATIVE_LEVELS = {"native": float("inf"), "mixed": 50, "codes": -1}


@dataclass(frozen=True, kw_only=True)
class Booster(Model):
    rounds: int
    learning_rate: float
    loss: str
    row_share: float
    column_share: float
    l2: float
    # "native" lets the library group levels; "codes" treats their frequency rank as a number; "mixed" does that only
    # to columns of many levels, whose grouping overfits.
    categories: str

    @property
    def patience(self) -> int:
        return int(min(200, max(15, 2.5 / self.learning_rate)))

    def encoder(self, table: Table, context: Context) -> TreeEncoder:
        return TreeEncoder.fit(table, context.kinds, most_levels=1000)

    def native_categories(self, encoder: TreeEncoder) -> list[int]:
        most = MOST_NATIVE_LEVELS[self.categories]
        return [position for position in encoder.categorical if len(encoder.levels[encoder.names[position]]) <= most]
