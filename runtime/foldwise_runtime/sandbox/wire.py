"""What a child hands back: a line of JSON, then raw numbers. Nothing in it can run when it is read."""

import json
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

Header = dict[str, Any]
Packet = tuple[Header, bytes]


def pack(header: Header, payload: bytes = b"") -> bytes:
    return json.dumps(header).encode() + b"\n" + payload


def unpack(data: bytes) -> Packet:
    line, _, payload = data.partition(b"\n")
    return dict(json.loads(line)), payload


def array_packet(array: npt.NDArray[np.float64]) -> Packet:
    return {"shape": array.shape}, array.tobytes()


def read_array(header: Header, payload: bytes) -> npt.NDArray[np.float64]:
    return np.frombuffer(payload, dtype=np.float64).reshape(header["shape"]).copy()


def table_packet(columns: dict[str, npt.NDArray[np.float64] | pd.Categorical]) -> Packet:
    """A column of strings goes as its levels and their codes."""
    levels = {name: list(column.categories) for name, column in columns.items() if isinstance(column, pd.Categorical)}
    numbers = [column.codes if isinstance(column, pd.Categorical) else column for column in columns.values()]
    header, payload = array_packet(np.array(numbers, dtype=np.float64))
    return {**header, "names": list(columns), "levels": levels}, payload


def read_table(header: Header, payload: bytes) -> pd.DataFrame:
    columns = {}
    for name, numbers in zip(header["names"], read_array(header, payload), strict=True):
        if name in header["levels"]:
            levels = pd.Index(header["levels"][name], dtype="str")
            columns[str(name)] = pd.Categorical.from_codes(numbers.astype(np.int64), levels)
        else:
            columns[str(name)] = np.where(np.isinf(numbers), np.nan, numbers)
    return pd.DataFrame(columns)
