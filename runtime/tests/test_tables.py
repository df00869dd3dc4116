import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise_runtime import tables


def test_a_large_table_is_read_and_cut_like_a_small_one(tmp_path, monkeypatch):
    paths = [tmp_path / "train.parquet", tmp_path / "test.parquet"]
    pq.write_table(pa.table({"a": [1.0, None, 3.0], "a.b": ["x", "y", None], "c": [7, 8, 9]}), paths[0])
    pq.write_table(pa.table({"a": [4.0], "a.b": ["y"], "c": [10]}), paths[1])
    monkeypatch.setattr(tables, "BATCH_CELLS", 4)
    cut = tables.take(tables.take(tables.read_table(paths), np.array([3, 1, 0])), np.array([0, 2]))
    assert {name: list(column) for name, column in cut.items()} == {"a": [4, 1], "a.b": ["y", "x"], "c": [10, 7]}
