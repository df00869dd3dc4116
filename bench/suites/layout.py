"""Writes a competition into a suite folder, as the benchmark reads one."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

METRICS = {
    "auc": ("the area under the ROC curve", True),
    "accuracy": ("accuracy", True),
    "logloss": ("multiclass log loss", False),
    "rmse": ("the root mean squared error", False),
    "rmsle": ("the root mean squared logarithmic error", False),
}


@dataclass(frozen=True)
class Competition:
    name: str
    task: str
    metric: str
    target: str
    source: str
    table: pd.DataFrame
    test_rows: int


def write(suite: Path, competition: Competition) -> None:
    """The table's last rows become the test set, so shuffle it first."""
    name, target = competition.name, competition.target
    folder = suite / "competitions" / name
    for each in (folder, suite / "answers"):
        each.mkdir(parents=True, exist_ok=True)
    table = competition.table.reset_index(drop=True).rename_axis("id")
    train, test = table.iloc[: -competition.test_rows], table.iloc[-competition.test_rows :]
    train.to_csv(folder / "train.csv")
    test.drop(columns=target).to_csv(folder / "test.csv")
    test[target].to_csv(suite / "answers" / f"{name}.csv")
    outputs = sorted(table[target].unique()) if competition.metric == "logloss" else [target]
    pd.DataFrame(0, index=test.index, columns=outputs).to_csv(folder / "sample_submission.csv")
    wording, higher_is_better = METRICS[competition.metric]
    description = f"Predict `{target}`. Submissions are scored on {wording}.\n\nSource: {competition.source}.\n"
    (folder / "description.md").write_text(description)

    entry = {
        "name": name,
        "task": competition.task,
        "metric": competition.metric,
        "higher_is_better": higher_is_better,
        "id": "id",
        "target": target,
        **({"positive": "1"} if competition.task == "binary" else {}),
    }
    index = suite / "competitions" / "index.json"
    others = [each for each in json.loads(index.read_text()) if each["name"] != name] if index.exists() else []
    index.write_text(json.dumps([*others, entry], indent=2))
