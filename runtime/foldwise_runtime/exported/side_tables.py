"""Makes a package's lookups again, from newer side tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from foldwise_runtime.exported.files import loosely
from foldwise_runtime.exported.frames import Columns, FrameReader, as_arrow


def write_lookups(setup: dict[str, Any], tables: Mapping[str, pd.DataFrame], folder: Path, notes: list[str]) -> None:
    """Replaces those in `folder` whose tables are given. A table is known by its file's name, with no ending."""
    given = {loosely(Path(name).stem): frame for name, frame in tables.items()}
    joins = {index: join["fresh"] for index, join in enumerate(setup["joins"]) if join.get("fresh")}
    known = {loosely(table["name"]): table["name"] for join in joins.values() for table in join["tables"]}
    if strangers := [name for name in tables if loosely(Path(name).stem) not in known]:
        raise ValueError(f'The model has no side table "{strangers[0]}". It can renew: {", ".join(known.values())}.')
    for index, join in joins.items():
        lacking = [table["name"] for table in join["tables"] if loosely(table["name"]) not in given]
        if len(lacking) == len(join["tables"]):
            continue
        if lacking:
            raise ValueError(
                f'"{join["tables"][0]["name"]}" is made anew with others. Give these too: {", ".join(lacking)}.'
            )
        with duckdb.connect() as db:
            for place, table in enumerate(join["tables"]):
                reader = FrameReader({**setup, "inputs": table["inputs"], "joins": []}, folder)
                db.from_arrow(as_arrow(reader.own(Columns(given[loosely(table["name"])]), notes))).create(
                    f"part{place}"
                )
            db.execute(join["sql"])
            db.table(f"lookup_{index}").write_parquet(str(folder / f"{index}.parquet"))
