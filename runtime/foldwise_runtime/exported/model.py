"""The model of an exported package."""

import io
import json
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise_runtime import libraries
from foldwise_runtime.exported.frames import Columns, FrameReader, as_arrow
from foldwise_runtime.exported.future import split_history
from foldwise_runtime.exported.retraining import SANDBOX, Pipeline, Training, scratch_folder
from foldwise_runtime.exported.side_tables import write_lookups
from foldwise_runtime.probabilities import threshold
from foldwise_runtime.saving import save_model
from foldwise_runtime.solution import OldModel, Solution
from foldwise_runtime.tables import Array, Table, frame_of, row_count, take
from foldwise_runtime.trust.profile import Watched

SETUP, MODEL, LOOKUPS = "setup.json", "model.joblib", "lookups"


class DataWarning(UserWarning):
    """Some rows are unlike those on which the model's score was measured."""


@contextmanager
def _noting() -> Iterator[list[str]]:
    """Silences the libraries, and afterwards warns of each note that was added."""
    notes: list[str] = []
    try:
        with warnings.catch_warnings(action="ignore"):
            yield notes
    except OldModel as error:
        raise ValueError(f"An earlier release saved this model, so {error}. Call fit to make it anew.") from None
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=4)


def _classes(names: list[str]) -> Array:
    """As pandas.read_csv gives them: numbers, truth values or strings."""
    text = pd.Series(names).to_csv(index=False, header=False)
    parsed = pd.read_csv(io.StringIO(text), header=None, keep_default_na=False)[0]
    return np.asarray(parsed if parsed.is_unique else names)


class Model:
    """Takes DataFrames as `pandas.read_csv` gives them. With several targets, there is a column or an item for each."""

    def __init__(self, folder: Path, *, allow_unsandboxed: bool = False) -> None:
        if not ((folder / SETUP).is_file() and (folder / MODEL).is_file()):
            raise FileNotFoundError(f"{folder} holds no saved model. Pass a folder that save() wrote.")
        self._setup = json.loads((folder / SETUP).read_text(encoding="utf-8"))
        self._folder, self._allow_unsandboxed = folder.resolve(), allow_unsandboxed
        self._reader = FrameReader(self._setup, self._folder / LOOKUPS)
        self._all_classes = [_classes(each["classes"]) if each["classes"] else None for each in self._setup["targets"]]
        self.cv_score_: float | None = self._setup["cvScore"]
        with _noting() as notes:
            self._open(self._folder / MODEL)
            if mismatch := libraries.mismatch(self._solution.libraries):
                notes.append(f"{mismatch}. Its predictions may differ: install those versions.")

    def _open(self, file: Path) -> None:
        self._file = file
        self._solution = Solution(file, sandbox={**SANDBOX, "allow_unsandboxed": self._allow_unsandboxed})
        self._solution.unpack_all()

    def _table(self, frame: pd.DataFrame, notes: list[str]) -> Table:
        table = self._reader.table(Columns(frame), notes)
        notes += self._solution.warnings(table)
        return table

    def use_tables(self, tables: Mapping[str, pd.DataFrame]) -> Self:
        """Takes newer side tables, by their files' names, for all later calls. Each replaces the old one whole."""
        with _noting() as notes:
            folder = scratch_folder(self)
            if self._reader.lookups.is_dir():
                shutil.copytree(self._reader.lookups, folder, dirs_exist_ok=True)
            write_lookups(self._setup, tables, folder, notes)
            self._reader = FrameReader(self._setup, folder)
        return self

    @property
    def classes_(self) -> Any:
        """In the order of `predict_proba`'s columns. Of two, the positive one is last."""
        if any(each is None for each in self._all_classes):
            raise AttributeError("The model predicts numbers, so it has no classes and no probabilities.")
        return self._all_classes[0] if len(self._all_classes) == 1 else self._all_classes

    @property
    def threshold_(self) -> float | None:
        """For one yes-or-no target, the probability above which `predict` says yes."""
        return threshold(self._solution.task, self._solution.rules)

    def predict(self, frame: pd.DataFrame) -> Array:
        """Each row's class or number, or for a ranking its score."""
        with _noting() as notes:
            table = self._table(frame, notes)
            raw = self._solution.raw(table)
            blocks = np.split(self._decided(self._solution, raw, table)[0], len(self._all_classes), axis=1)
            columns = [self._answers(index, raw, block) for index, block in enumerate(blocks)]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _decided(self, solution: Solution, raw: Array, table: Table) -> tuple[Array, dict[str, Array]]:
        """What a submission holds, and the bounds of any intervals by their names."""
        names = [f"{each['name']}_{side}" for each in self._setup["targets"] for side in ("low", "high")]
        names, decided = names if solution.task.interval else [], solution.decisions(raw, table)
        values, bounds = np.split(decided, [decided.shape[1] - len(names)], axis=1)
        return values, dict(zip(names, bounds.T, strict=True))

    def predict_interval(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each row's `TARGET_low` and `TARGET_high`."""
        if self._solution.task.interval is None:
            raise ValueError("The model has no intervals. Run Foldwise with --interval 0.9.")
        with _noting() as notes:
            table = self._table(frame, notes)
            return pd.DataFrame(self._decided(self._solution, self._solution.raw(table), table)[1], index=frame.index)

    def forecast(self, history: pd.DataFrame, horizon: int | None = None) -> pd.DataFrame:
        """Goes on from some history: over its latest rows with a blank target, or else for `horizon` steps."""
        layout = self._solution.task.series
        if layout is None:
            raise ValueError("The model is no forecast of series. Call predict.")
        with _noting() as notes:
            columns = Columns(history)
            labels = {
                name: self._reader.labels(each, columns, notes)
                for name, each in self._setup["labels"].items()
                if name.startswith("target") or columns.find(each["header"]) is not None
            }
            newer, table = split_history(
                self._reader.own(columns, notes), labels, self._setup, self._solution.task, layout, horizon
            )
            solution = self._solution.renewed(replace(newer, table=self._reader.joined(newer.table, notes)))
            table = self._reader.joined(table, notes)
            notes += solution.warnings(table)
            values, bounds = self._decided(solution, solution.raw(table), table)
        kinds = {
            each["name"]: "datetime" if each["as"] in ("date", "epoch") else "other" for each in self._setup["inputs"]
        }
        placed = frame_of({name: table[name] for name in (*layout.keys, layout.time)}, kinds)
        return placed.assign(
            **{each["name"]: column for each, column in zip(self._setup["targets"], values.T, strict=True)}, **bounds
        )

    def _answers(self, index: int, raw: Array, decided: Array) -> Array:
        task, classes = self._solution.task, self._all_classes[index]
        target = task.targets[index]
        if classes is None or task.parts:
            return decided[:, 0]
        if target.kind == "ordinal":
            return np.asarray(classes[np.searchsorted(target.grades, decided[:, 0])])
        if self._setup["takes"] in ("labels", "ranked labels", "grades"):
            return np.asarray(classes[decided[:, 0].astype(int)])
        block = task.split(raw)[index]
        return np.asarray(classes[(block[:, 0] > 0.5).astype(int) if target.kind == "binary" else block.argmax(axis=1)])

    def predict_proba(self, frame: pd.DataFrame) -> Any:
        """Rows by `classes_`."""
        if not hasattr(self, "classes_"):
            raise ValueError("The model predicts numbers, so it has no probabilities. Call predict.")
        with _noting() as notes:
            found = self._solution.probabilities(self._solution.raw(self._table(frame, notes)))
        return found[0] if len(found) == 1 else found

    def explain(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For each row, the columns that moved its prediction most (`reason_N`), and by how much (`effect_N`)."""
        with _noting() as notes:
            reasons = self._solution.reasons(self._table(frame, notes))
        columns: dict[str, Array] = {}
        for rank, (names, effects) in enumerate(zip(reasons.columns.T, reasons.effects.T, strict=True), 1):
            columns |= {f"reason_{rank}": names, f"effect_{rank}": effects}
        return pd.DataFrame(columns, index=frame.index)

    def fit(self, frame: pd.DataFrame) -> Self:
        """Fits the same steps, with the same params and weights in the blend, on rows that have their target."""
        with _noting() as notes:
            pipeline = Pipeline(self._training(frame, notes), allow_unsandboxed=self._allow_unsandboxed, verbose=False)
            for step in self._setup["steps"]:
                pipeline.add(step["id"], step["type"], step["inputs"])
            file = scratch_folder(self) / MODEL
            watched = Watched(self._setup["columns"], self._setup["joins"])
            save_model(pipeline.harness, pipeline.nodes, pipeline.fold_models, watched, file)
            self._open(file)
            self.cv_score_ = pipeline.scores[pipeline.nodes[-1]["id"]]
        return self

    def _training(self, frame: pd.DataFrame, notes: list[str]) -> Training:
        columns, setup = Columns(frame), self._setup
        if setup["labels"] is None:
            raise ValueError(
                "An earlier release made this model, and did not name its weights, folds or outcomes. "
                "Use solution.py to train it anew."
            )
        table = self._reader.table(columns, notes)
        notes += self._solution.unmatched_warnings(table)
        labels = {name: self._reader.labels(each, columns, notes) for name, each in setup["labels"].items()}
        targets = np.column_stack([labels[f"target{index}"] for index in range(len(setup["targets"]))])
        if setup["leavesOutZeros"]:
            targets[targets == 0] = np.nan
            labels |= {f"target{index}": column for index, column in enumerate(targets.T)}
        rows = np.flatnonzero(~np.isnan(targets).all(axis=1))
        if len(rows) < row_count(table):
            notes.append(f"{row_count(table) - len(rows)} rows have no usable label, and are left out.")
        if "weight" in labels and not (labels["weight"][rows] >= 0).all():
            raise ValueError(f'Give every row a "{setup["labels"]["weight"]["header"]}" of 0 or more.')
        with self._reader.connect() as db:
            db.from_arrow(as_arrow(take(table, rows))).create("train")
            db.from_arrow(as_arrow({**take(labels, rows), "source": rows})).create("labels")
            db.execute(f"CREATE TABLE test AS FROM train LIMIT 0; {setup['rolesSql']}")
            return Training(db, setup)

    def save(self, path: str | Path) -> None:
        """Writes a folder that `load` opens."""
        folder = Path(path).resolve()
        if folder.exists() and any(folder.iterdir()) and not (folder / MODEL).is_file():
            raise FileExistsError(f"{folder} holds other files. Save to a new folder, or over a saved model.")
        folder.mkdir(parents=True, exist_ok=True)
        if folder / MODEL != self._file:
            shutil.copyfile(self._file, folder / MODEL)
        if folder / LOOKUPS != self._reader.lookups and self._reader.lookups.is_dir():
            shutil.copytree(self._reader.lookups, folder / LOOKUPS, dirs_exist_ok=True)
        (folder / SETUP).write_text(json.dumps({**self._setup, "cvScore": self.cv_score_}), encoding="utf-8")
