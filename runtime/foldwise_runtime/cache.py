"""Node results on disk, under the key that TypeScript hashed. Workers share it, so writes are atomic."""

import io
import os
import pickle
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from foldwise_runtime.tables import Array

MEMORY_BYTES = 256 * 2**20
# A file begins with this and its content's CRC-32. Those of an earlier release have neither.
MARK = b"FWC1"


class DamagedFile(Exception):
    """A file of the cache is missing, cut short or changed. The message names it as KEY/PART.WHAT."""


def pack(state: Any) -> bytes:
    """A fitted state as compressed bytes, which can be moved around without being unpickled."""
    raw = pickle.dumps(state, protocol=5)
    return len(raw).to_bytes(8, "little") + bytes(pa.Codec("zstd", 1).compress(raw))


class _Unpickler(pickle.Unpickler):
    """An exported package has the runtime under a name of its own."""

    def find_class(self, module: str, name: str) -> Any:
        _, runtime, inner = module.partition("foldwise_runtime.")
        return super().find_class(f"{__package__}.{inner}" if runtime else module, name)


def unpack(packed: bytes) -> Any:
    raw = pa.Codec("zstd").decompress(packed[8:], int.from_bytes(packed[:8], "little"), asbytes=True)
    return _Unpickler(io.BytesIO(raw)).load()


def write_atomically(path: Path, *content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}-{threading.get_ident()}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(content)
            file.flush()
            # After a power cut, a name must not stand for bytes that never reached the disk.
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_values(path: str, values: Array) -> dict[str, int]:
    """Rows of raw doubles, which TypeScript maps straight into memory."""
    write_atomically(Path(path), values.astype("<f8").tobytes())
    return {"width": values.shape[1]}


def _header(content: bytes | memoryview) -> bytes:
    return MARK + zlib.crc32(content).to_bytes(4, "little")


class NodeCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._recent: OrderedDict[Path, tuple[Any, int]] = OrderedDict()

    def path(self, key: str, part: str, what: str) -> Path:
        return self.folder / key / f"{part}.{what}"

    def find(self, key: str, part: str, what: str) -> Any:
        """None when it is absent or damaged. Columns may be evicted at any moment, so asking first would not do."""
        try:
            return self.get(key, part, what)
        except DamagedFile:
            return None

    def put(self, key: str, part: str, what: str, value: Any) -> None:
        self._write(self.path(key, part, what), pickle.dumps(value, protocol=5))

    def get(self, key: str, part: str, what: str) -> Any:
        path = self.path(key, part, what)
        if path not in self._recent:
            content = self._read(path, pickle.loads)
            self._recent[path] = (pickle.loads(content), len(content))
        self._recent.move_to_end(path)
        while len(self._recent) > 1 and sum(size for _, size in self._recent.values()) > MEMORY_BYTES:
            self._recent.popitem(last=False)
        return self._recent[path][0]

    def put_state(self, key: str, part: str, state: Any) -> None:
        self._write(self.path(key, part, "state"), pack(state))

    def packed_state(self, key: str, part: str) -> bytes:
        return bytes(self._read(self.path(key, part, "state"), unpack))

    def _write(self, path: Path, content: bytes) -> None:
        write_atomically(path, _header(content), content)

    def _read(self, path: Path, load: Callable[[Any], Any]) -> memoryview:
        """A file's content, if it is whole. `load` tries one that has no checksum."""
        try:
            stored = memoryview(path.read_bytes())
            if stored[: len(MARK)] != MARK:
                load(stored)
                return stored
            content = stored[len(MARK) + 4 :]
            if stored[: len(MARK) + 4] != _header(content):
                raise ValueError("The checksum differs.")
            return content
        except Exception as error:
            # Without its record, a fit is made again.
            path.with_suffix(".json").unlink(missing_ok=True)
            raise DamagedFile(f"The cache's {path.parent.name}/{path.name} is damaged or missing.") from error
