"""From a competition's raw files to typed tables, and from predictions to its submission."""

import csv
import re
from collections import defaultdict, deque
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from foldwise_runtime.exported.files import locate, readable
from foldwise_runtime.exported.retraining import Training
from foldwise_runtime.tables import Array, frame_of, take
from foldwise_runtime.trust.profile import Profile, Watched

Keys = list[tuple[str, ...]]


class Competition(Training):
    """Any folder whose files have the names and columns of those that the run had."""

    def __init__(self, folder: Path, sql: str, setup: dict[str, Any]) -> None:
        with TemporaryDirectory() as scratch, duckdb.connect() as db:
            db.execute("SET TimeZone = 'UTC'")
            for variable, found in locate(folder, setup["files"]).items():
                path = readable(found, setup["files"][variable], Path(scratch, variable))
                db.execute(f"SET VARIABLE {variable} = ?", [str(path)])
            try:
                db.execute(sql)
                super().__init__(db, setup)
            except (duckdb.Error, ValueError) as error:
                raise SystemExit(f"The files in {folder} cannot be used: {str(error).splitlines()[0]}") from None
            self._keys: Keys = db.sql(setup["keys"]).fetchall()
            self._test_keys: Keys | None = db.sql(setup["testKeys"]).fetchall() if "testKeys" in setup else None
            ((unlabelled,),) = db.sql(setup.get("unlabelled", "SELECT 0")).fetchall()
        if unlabelled:
            print(
                f"Warning: {unlabelled} training rows have no label, or one that the run never saw, and are left out."
            )
        if len(self.data.test):
            profile = Profile.fit(self.data, Watched(setup["columns"], []))
            for warning in profile.warnings(take(self.data.table, self.data.test)):
                print(f"Warning: in test, {warning}")

    def train_frame(self) -> pd.DataFrame:
        """The labelled rows as the models get them, with classes as their codes."""
        kinds = {column["name"]: column["kind"] for column in self.setup["steps"][0]["columns"]}
        labels = self.data.task.from_space(self.data.labels.values)
        targets = pd.DataFrame(labels, columns=[target["name"] for target in self.setup["targets"]])
        return pd.concat([frame_of(self.data.table, kinds).head(len(targets)), targets], axis=1)

    def _rows(self) -> tuple[Keys, list[int]]:
        """The submission's keys, each with its row among the predictions."""
        keys, tested = self._keys, len(self.data.test)
        if tested == 0:
            return [keys[row] for row in self.data.validated], list(range(len(self.data.validated)))
        if self._test_keys is None:
            if self.setup["order"] is None and len(keys) != tested:
                raise SystemExit(f"The sample submission has {len(keys)} rows, but test has {tested}.")
            return keys, self.setup["order"] or list(range(tested))
        if self.setup["isByPosition"] and len(keys) == tested:
            return keys, list(range(tested))
        fields = [field for field in self.setup["fields"] if field["holds"] == "key"]
        compared = [at for at, field in enumerate(fields) if "from" in field or "parts" in field]
        order = _matched(keys, self._test_keys, compared)
        if order is not None and (len(order) == tested or self.setup["isPartial"]):
            return keys, order
        print("The sample submission does not go with this test file, so the submission has test's own ids.")
        first = {key: row for row, key in reversed(list(enumerate(self._test_keys)))}
        rows = sorted(first.values()) if self.setup["dataset"].get("isPooled") else list(range(tested))
        return [self._test_keys[row] for row in rows], rows

    def write_submission(self, predictions: Array, path: Path) -> None:
        setup, (keys, order) = self.setup, self._rows()
        bounds = 2 * len(setup["targets"]) if self.data.task.interval else 0
        values, bounded = np.split(predictions[order], [predictions.shape[1] - bounds], axis=1)
        blocks = np.split(values, len(setup["targets"]), axis=1)
        key_columns = iter(zip(*keys, strict=True))
        columns = [
            next(key_columns)
            if field["holds"] == "key"
            else _numbers(bounded[:, 2 * field["target"] + (field["side"] == "high")])
            if field["holds"] == "bound"
            else _cells(field, setup["targets"][field["target"]], blocks[field["target"]], setup["takes"])
            for field in setup["fields"]
        ]
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(
                [[field["name"] for field in setup["fields"]], *zip(*columns, strict=True)]
            )


def _matched(wanted: Keys, given: Keys, compared: list[int]) -> list[int] | None:
    """For each wanted key, the row that has it. Repeated keys pair up in order, and 007 is 7 if it has to be."""
    for spelled in (str, lambda cell: re.sub(r"^0*(\d+?)(\.0)?$", r"\1", cell)):
        rows: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for row, key in enumerate(given):
            rows[tuple(spelled(key[at]) for at in compared)].append(row)
        waiting = (rows[tuple(spelled(key[at]) for at in compared)] for key in wanted)
        order = [each.popleft() for each in waiting if each]
        if len(order) == len(wanted):
            return order
    return None


def _numbers(values: Array) -> list[str]:
    """Ten digits, or all of them where ten would flatten the values."""
    low, high = np.quantile(values, [0.25, 0.75])
    is_close = high - low < 1e-4 * abs(high)
    return [repr(value) if is_close or f"{value:.10g}" == "1" else f"{value:.10g}" for value in values.tolist()]


def _cells(field: dict[str, Any], target: dict[str, Any], values: Array, takes: str) -> list[Any]:
    classes, first = target["classes"], values[:, 0]
    if field["holds"] == "number":
        return _numbers(first)
    if field["holds"] == "ranked labels":
        return [" ".join(classes[int(code)] for code in row) for row in values]
    codes = np.searchsorted([float(grade) for grade in classes], first) if target["kind"] == "ordinal" else first
    if field["holds"] == "label":
        return [classes[int(code)] for code in codes]
    if takes != "probabilities" or field["code"] < 0:
        return [int(code == field["code"]) for code in codes]
    chances = np.column_stack([1 - first, first]) if target["kind"] == "binary" else values
    return _numbers(chances[:, field["code"]])
