"""A sheet as CSV, for an exported solution. It writes the cells as src/competition/reading/workbook.ts does."""

import csv
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl

DAY_ZERO = datetime(1899, 12, 30)


def _text(cell: Any) -> str:
    value = None if cell.data_type == "e" else cell.value
    if isinstance(value, time):
        value = datetime.combine(DAY_ZERO, value)
    if isinstance(value, timedelta):
        value = DAY_ZERO + value
    if isinstance(value, datetime):
        moment = value.replace(microsecond=0) + timedelta(seconds=round(value.microsecond / 1e6, 2))
        return moment.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else "" if value is None else str(value).strip()


def sheet_to_csv(path: Path, sheet: str, out: Path) -> None:
    cells = openpyxl.load_workbook(path, data_only=True)[sheet].iter_rows(min_row=1, min_col=1)
    rows = [row for row in ([_text(cell) for cell in row] for row in cells) if any(row)]
    width = max(position + 1 for row in rows for position, cell in enumerate(row) if cell)
    with out.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(row[:width] for row in rows)
