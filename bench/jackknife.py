"""Scores a submission whole and with each twentieth of the test rows left out, by the suite's own scorer.

Usage: jackknife.py TOOLS SUITE NAME SUBMISSION. Two submissions' lists give the standard error of their difference.
"""

import functools
import importlib
import json
import sys
import zlib
from pathlib import Path

BLOCKS = 20


def main(tools: str, suite: Path, name: str, submission: Path) -> None:
    sys.path.insert(0, tools)
    scorer = importlib.import_module("score")
    # The scorer reads the same files as the lines below do.
    scorer.__dict__["read_csv"] = functools.cache(scorer.read_csv)
    score = scorer.score(suite, name, submission)["score"]
    entry = scorer.read_entry(suite, name)
    keys = entry.get("keys", [entry["id"]])
    header, sample = scorer.read_csv(suite / "competitions" / name / "sample_submission.csv")
    answers, submitted = (
        scorer.align(scorer.read_csv(file)[1], sample, keys) for file in (suite / "answers" / f"{name}.csv", submission)
    )
    # A ranking is scored within groups, which stay whole.
    groups = [zlib.crc32(row[entry["group"]].encode()) for row in answers] if "group" in entry else range(len(answers))
    columns = [column for column in header if column not in keys]

    def without(block: int) -> float:
        kept = [row for row, group in enumerate(groups) if group % BLOCKS != block]
        scoring = scorer.Scoring(entry, columns, [answers[row] for row in kept], [submitted[row] for row in kept])
        return float(f"{scorer.METRICS[entry['metric']](scoring):.7g}")

    print(json.dumps({"score": score, "jackknife": [without(block) for block in range(BLOCKS)]}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
