"""What the three boosting libraries share."""

from dataclasses import dataclass

from foldwise_runtime.models.base import Model
from foldwise_runtime.models.encoding import TreeEncoder
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Table

# A tree that is dealt one column of two can learn nothing that takes both.
FEWEST_COLUMNS = 4


@dataclass(frozen=True, kw_only=True)
class Booster(Model):
    rounds: int
    learning_rate: float
    loss: str
    row_share: float
    column_share: float
    l2: float
    # "native" lets the library group levels; "codes" treats their frequency rank as a number.
    categories: str

    @property
    def patience(self) -> int:
        return int(min(200, max(15, 2.5 / self.learning_rate)))

    def encoder(self, table: Table, context: Context) -> TreeEncoder:
        return TreeEncoder.fit(table, context.kinds, most_levels=1000)

    def share_of(self, encoder: TreeEncoder) -> float:
        """The share of the columns that each tree sees."""
        return min(1.0, max(self.column_share, FEWEST_COLUMNS / max(1, len(encoder.names))))

    def native_categories(self, encoder: TreeEncoder) -> list[int]:
        return encoder.categorical if self.categories == "native" else []
