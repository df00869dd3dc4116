"""Finds the raw files in a folder, and gives each in the form in which the run read it."""

import csv
import gzip
import re
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

LONGEST_ROW = 2**21
TABLE = re.compile(r"\.(csv|tsv|txt)(\.gz)?$|\.(parquet|xlsx)$", re.IGNORECASE)


def loosely(name: str) -> str:
    """What the spellings of one column's name have in common."""
    return re.sub(r'[\s_."-]+', "", name.casefold())


def _bare(name: str) -> str:
    return re.sub(r"\.(zip|gz)$", "", name.casefold())


@dataclass(frozen=True)
class Found:
    """A file in a folder or in an archive there. `size` is that of the file in the folder."""

    path: str
    source: Path | zipfile.Path
    size: int


def files_in(folder: Path) -> Iterator[Found]:
    for path in [folder] if folder.is_file() else sorted(folder.rglob("*")):
        if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
            archive, size = zipfile.ZipFile(path), path.stat().st_size
            members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX" not in each.filename]
            for each in members:
                yield Found(
                    f"{path.parent.as_posix()}/{each.filename}", zipfile.Path(archive, each.filename), each.file_size
                )
            if len(tables := [each.filename for each in members if TABLE.search(each.filename)]) == 1:
                yield Found(path.as_posix(), zipfile.Path(archive, tables[0]), size)
        elif path.is_file():
            yield Found(path.as_posix(), path, path.stat().st_size)


def locate(folder: Path, files: dict[str, dict[str, Any]]) -> dict[str, Found]:
    """For each file, the shallowest of its name, preferring one in the subfolder that the run found it in."""
    present, names = list(files_in(folder)), [PurePosixPath(_bare(file["name"])).name for file in files.values()]
    located: dict[str, Found] = {}
    for (variable, file), name in zip(files.items(), names, strict=True):
        # What the run read as train.zip may have been unpacked since.
        found = [each for each in present if name in (own := PurePosixPath(_bare(each.path)).name, TABLE.sub("", own))]
        if not found:
            raise SystemExit(
                f"There is no {file['name']} in {folder}. Pass the folder that holds the data, zipped or not."
            )
        goes_by_size = file.get("isPinned") or names.count(name) > 1
        located[variable] = best = min(
            found,
            key=lambda each: (
                goes_by_size and each.size != file["bytes"],
                not _bare(each.path).endswith(f"/{_bare(file['name'])}"),
                each.path.count("/"),
            ),
        )
        if file.get("isPinned") and best.size != file["bytes"]:
            raise SystemExit(
                f"An earlier release made this solution, for a {file['name']} of {file['bytes']} bytes alone. "
                "Run Foldwise again for one that takes other files."
            )
        if any(each is best and files[other]["bytes"] != file["bytes"] for other, each in located.items()):
            raise SystemExit(f"The run read two files named {name}. Put both in {folder}, in different subfolders.")
    return located


def _unpacked(source: Path | zipfile.Path, scratch: Path) -> Path:
    if isinstance(source, Path):
        return source
    copy = scratch / "unzipped" / source.name
    copy.parent.mkdir()
    with source.open("rb") as packed, copy.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    return _unpacked(list(files_in(copy))[-1].source, copy.parent) if copy.suffix.lower() == ".zip" else copy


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


def readable(found: Found, file: dict[str, Any], scratch: Path) -> Path:
    """Parquet, or UTF-8 text. `scratch` is a new folder for any copies."""
    scratch.mkdir()
    path, copy = _unpacked(found.source, scratch), scratch / "utf-8.csv"
    if "sheet" in file:
        # Only an export that reads a workbook has this module, and needs its library.
        import_module("..workbook", __package__).sheet_to_csv(path, file["sheet"], copy)
        path = copy
    elif "encoding" in file:
        with _text(path, file["encoding"]) as text:
            copy.write_text(text.read(), encoding="utf-8", newline="")
        path = copy
    return _in_order(path, file["name"], file["layout"], scratch / "ordered.csv") if "layout" in file else path
