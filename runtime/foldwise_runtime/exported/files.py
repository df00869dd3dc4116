"""Finds the raw files in a folder, and gives each in the form in which the run read it."""

import csv
import gzip
import re
import shutil
import zipfile
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

LONGEST_ROW = 2**21

Source = Path | zipfile.Path


def loosely(name: str) -> str:
    """What the spellings of one column's name have in common."""
    return re.sub(r'[\s_."-]+', "", name.casefold())


def _bare(name: str) -> str:
    return re.sub(r"\.(zip|gz)$", "", name.casefold())


def _sources(folder: Path) -> Iterator[tuple[str, Source]]:
    """Every file below `folder`, and every file in an archive there, with its path."""
    for path in [folder] if folder.is_file() else sorted(folder.rglob("*")):
        if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
            archive = zipfile.ZipFile(path)
            members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            for member in members:
                yield f"{path.parent.as_posix()}/{member}", zipfile.Path(archive, member)
            if len(members) == 1:
                yield path.as_posix(), zipfile.Path(archive, members[0])
        elif path.is_file():
            yield path.as_posix(), path


def _located(folder: Path, name: str, scratch: Path) -> Path:
    """The shallowest file of that name, preferring one in the subfolder that the run found it in."""
    wanted = PurePosixPath(_bare(name))
    found = [
        (_bare(path), source) for path, source in _sources(folder) if PurePosixPath(_bare(path)).name == wanted.name
    ]
    if not found:
        raise SystemExit(f"There is no {name} in {folder}. Pass the folder that holds the data, zipped or not.")
    source = min(found, key=lambda each: (not each[0].endswith(f"/{wanted}"), each[0].count("/")))[1]
    if isinstance(source, Path):
        return source
    copy = scratch / "unzipped" / source.name
    copy.parent.mkdir()
    with source.open("rb") as packed, copy.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    return _located(copy, name, scratch / "unzipped") if copy.suffix.lower() == ".zip" else copy


def _text(path: Path, encoding: str) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    text: IO[str] = opener(path, "rt", encoding=encoding, errors="replace", newline="")
    return text


def _in_order(path: Path, name: str, layout: dict[str, Any], copy: Path) -> Path:
    """The SQL reads columns by position, so a file that has them in another order is written anew."""
    csv.field_size_limit(LONGEST_ROW)
    wanted = [loosely(cell) for cell in layout["header"]]
    with _text(path, "utf-8-sig") as text:
        records = csv.reader(text, delimiter=layout["separator"])
        above = list(islice(records, layout["skip"]))
        found = [loosely(cell) for cell in (above[-1] if above else [])]
        while found and not found[-1]:
            found.pop()
        # R writes no name above its row names.
        if wanted in (found, ["", *found]):
            return path
        if lacking := [cell for cell in layout["header"] if found.count(loosely(cell)) != 1]:
            raise SystemExit(f"{name} must have one column of each of these names: {', '.join(lacking[:10])}.")
        positions = [found.index(cell) for cell in wanted]
        with copy.open("w", encoding="utf-8", newline="") as written:
            writer = csv.writer(written, delimiter=layout["separator"])
            writer.writerows([layout["header"]] * layout["skip"])
            writer.writerows([row[at] if at < len(row) else "" for at in positions] for row in records)
    return copy


def readable(folder: Path, file: dict[str, Any], scratch: Path) -> Path:
    """Parquet, or UTF-8 text. `scratch` is a new folder for any copies."""
    scratch.mkdir()
    path, copy = _located(folder, file["name"], scratch), scratch / "utf-8.csv"
    if file.get("isPinned") and path.stat().st_size != file["bytes"]:
        raise SystemExit(
            f"An earlier release made this solution, for a {file['name']} of {file['bytes']} bytes alone. "
            "Run Foldwise again for one that takes other files."
        )
    if "sheet" in file:
        # Only an export that reads a workbook has this module, and needs its library.
        import_module("..workbook", __package__).sheet_to_csv(path, file["sheet"], copy)
        path = copy
    elif "encoding" in file:
        with _text(path, file["encoding"]) as text:
            copy.write_text(text.read(), encoding="utf-8", newline="")
        path = copy
    return _in_order(path, file["name"], file["layout"], scratch / "ordered.csv") if "layout" in file else path
