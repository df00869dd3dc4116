"""Sets Foldwise's networks beside pytabkit's, on the first fold of a run and on one core.

Usage: networks.py TRAIN_CSV RUN      where RUN was made with --models realmlp,tabm, by RMSE or by AUC

Both keep their best epoch on the validation rows that then score them. It needs pytabkit, and PyTorch 2.8.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import pytabkit
from sklearn.metrics import roc_auc_score, root_mean_squared_error

THEIRS = {"realmlp": "RealMLP_TD", "tabm": "TabM_D"}


def main(file: Path, run: Path) -> None:
    task, folds = json.loads((run / "result.json").read_text())["task"], pd.read_csv(run / "predictions/folds.csv")
    events = [json.loads(line) for line in (run / "events.jsonl").read_text().splitlines()]
    ours = {event["id"]: event["outcome"] for event in events if event.get("type") == "model_finished"}
    table = pd.read_csv(file).drop(columns=task["id"])
    labels, is_class = table.pop(task["targets"][0]).to_numpy(), task["metric"] == "auc"
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    train, valid = (folds["row"][folds["fold_0"] == role] for role in ("train", "valid"))
    for family, name in THEIRS.items():
        settings = {"val_metric_name": "cross_entropy"} if is_class else {}
        model = getattr(pytabkit, f"{name}_{'Classifier' if is_class else 'Regressor'}")(n_threads=1, **settings)
        started = time.perf_counter()
        model.fit(table.iloc[train], labels[train], X_val=table.iloc[valid], y_val=labels[valid])
        seconds = time.perf_counter() - started
        if is_class:
            score = roc_auc_score(labels[valid], model.predict_proba(table.iloc[valid])[:, 1])
        else:
            score = root_mean_squared_error(labels[valid], model.predict(table.iloc[valid]))
        print(f"{len(train)} rows | pytabkit {name} | {score:.4g} | {seconds:.1f} s", flush=True)
        for model_id, outcome in ours.items():
            if model_id.startswith(family) and outcome["status"] == "scored":
                own = outcome["seconds"] / len(outcome["foldScores"])
                print(f"{len(train)} rows | {model_id} | {outcome['foldScores'][0]:.4g} | {own:.1f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
