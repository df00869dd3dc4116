"""A whole solution that an author wrote, with its own cleaning and features. It runs only in the sandbox."""

from dataclasses import dataclass

import pandas as pd

from foldwise_runtime.models.code import ModelCode
from foldwise_runtime.rows import Context
from foldwise_runtime.tables import Table, frame_of


@dataclass(frozen=True)
class PlainEncoder:
    kinds: dict[str, str]

    def transform(self, table: Table) -> pd.DataFrame:
        return frame_of({name: table[name] for name in self.kinds}, self.kinds)


@dataclass(frozen=True, kw_only=True)
class Script(ModelCode):
    standardises = False

    def encoder(self, table: Table, context: Context) -> PlainEncoder:
        return PlainEncoder({name: kind for name, kind in context.kinds.items() if kind != "sparse"})


MODEL = Script
