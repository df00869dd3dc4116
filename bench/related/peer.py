"""Featuretools' deep feature synthesis with cutoff times, then LightGBM. Usage: peer.py FOLDER

It prints its RMSE on later.csv, and the seconds from reading the tables to having the model.
"""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import featuretools as ft
import lightgbm as lgb
import numpy as np
import pandas as pd

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
told = json.loads((folder / "links.json").read_text())
_, KEY, ENTITY, _ = told["links"][0]


def entity_set(age: str) -> Any:
    tables, keys = ft.EntitySet(), {parent: key for _, _, parent, key in told["links"]}
    frames = {name: pd.read_csv(folder / age / f"{name}.csv") for name in (*told["times"], *keys)}
    for name, frame in frames.items():
        moment = told["times"].get(name)
        ids = {
            column: "Categorical" for column in frame if column.endswith(("_id", "_upc")) and column != keys.get(name)
        }
        linked = {column for child, column, _, _ in told["links"] if child == name}
        types = {column: kind for column, kind in ids.items() if column not in linked}
        index = {"index": keys[name]} if name in keys else {"index": "row", "make_index": True}
        tables.add_dataframe(
            frame, name, time_index=moment, logical_types=types | ({moment: "Datetime"} if moment else {}), **index
        )
    for child, column, parent, key in told["links"]:
        tables.add_relationship(parent, key, child, column)
    return tables


def cutoffs(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, parse_dates=["date"]).rename(columns={"date": "time"})[[KEY, "time", "label"]]


def numbers(matrix: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    features = matrix.drop(columns="label").reset_index(drop=True)
    features.columns = [f"f{place}" for place in range(features.shape[1])]
    return features.apply(
        lambda each: each if each.dtype == "category" else pd.to_numeric(each, errors="coerce").astype(float)
    ), matrix["label"].to_numpy(float)


began = time.perf_counter()
rows = cutoffs(folder / "then" / "snapshots.csv")
options = {"include_cutoff_time": False, "cutoff_time_in_index": True}
matrix, definitions = ft.dfs(
    entityset=entity_set("then"), target_dataframe_name=ENTITY, cutoff_time=rows, max_depth=2, **options
)
times = matrix.index.get_level_values("time")
(X, y), is_last = numbers(matrix), np.asarray(times == times.max())
params = {"objective": "l2", "learning_rate": 0.05, "verbose": -1}
earlier, last = lgb.Dataset(X[~is_last], y[~is_last]), lgb.Dataset(X[is_last], y[is_last])
rounds = lgb.train(params, earlier, 2000, [last], callbacks=[lgb.early_stopping(50, verbose=False)]).best_iteration
model = lgb.train(params, lgb.Dataset(X, y), rounds)
seconds = time.perf_counter() - began

later, truth = numbers(
    ft.calculate_feature_matrix(definitions, entity_set("now"), cutoff_time=cutoffs(folder / "later.csv"), **options)
)
error = float(np.sqrt(np.mean((model.predict(later.astype(X.dtypes.to_dict())) - truth) ** 2)))
print(json.dumps({"rmse": error, "seconds": seconds, "features": X.shape[1]}))
