"""Builds a suite of synthetic tables at the sizes that Foldwise must cope with. Usage: large.py FOLDER [NAME...]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from layout import Competition, write

# Training rows, test rows, numeric columns, and the levels of each category.
SIZES = {
    "million-rows": (1_000_000, 200_000, 44, (3, 8, 20, 50, 200, 2000)),
    "ten-million-rows": (10_000_000, 500_000, 16, (3, 20, 200, 2000)),
    "million-levels": (2_000_000, 200_000, 8, (20, 1_400_000)),
}
TELLING_COLUMNS = 16


def table(rows: int, numbers: int, levels: tuple[int, ...]) -> pd.DataFrame:
    """The log-odds are a sum of curves, products of pairs, and an effect for each level."""
    random = np.random.default_rng(0)
    values = random.standard_normal((numbers, rows), dtype=np.float32)
    telling = random.permutation(numbers)[:TELLING_COLUMNS]
    odds = np.zeros(rows)
    for rank, (one, other) in enumerate(zip(telling, np.roll(telling, 1), strict=True)):
        curve = np.sin(random.uniform(0.5, 2) * values[one] + random.uniform(0, 3))
        odds += (curve + 0.4 * values[one] * values[other]) / np.sqrt(1 + rank)
    columns = {f"x{index}": column.round(4) for index, column in enumerate(values)}
    for index, count in enumerate(levels):
        codes = random.integers(count, size=rows)
        odds += 0.5 * random.standard_normal(count)[codes]
        columns[f"c{index}"] = pd.Categorical.from_codes(codes, [f"k{level}" for level in range(count)])
    outcome = odds - np.median(odds) + random.logistic(size=rows) > 0
    return pd.DataFrame({**columns, "outcome": outcome.astype(np.int8)})


if __name__ == "__main__":
    for name in sys.argv[2:] or SIZES:
        train, test, numbers, levels = SIZES[name]
        made = table(train + test, numbers, levels)
        write(Path(sys.argv[1]), Competition(name, "binary", "auc", "outcome", "synthetic", made, test))
