"""Features that a row has only among the others, and that new rows therefore get among the fit's."""

from abc import ABC, abstractmethod
from typing import Any

from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Column, Table, stacked


class AmongRows(ABC):
    @property
    @abstractmethod
    def reads(self) -> list[str]: ...

    @abstractmethod
    def fit(self, table: Table, context: Context) -> Any: ...

    @abstractmethod
    def apply(self, state: Any, table: Table, context: Context) -> list[Column]: ...

    def keep(self, state: object, table: Table, context: Context) -> Table:
        return {name: table[name] for name in self.reads}

    def apply_new(self, state: object, kept: Table, table: Table, context: Context) -> list[Column]:
        together = {name: stacked(column, table[name]) for name, column in kept.items()}
        return self.apply(self.fit(together, context), table, context)
