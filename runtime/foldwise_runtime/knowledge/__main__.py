"""Answers src/knowledge/python-worker.ts until standard input closes.

A request is a line of JSON followed by `size` raw bytes. A reply is a line of JSON on descriptor 3, which no library
prints to. FAISS and the model are imported on first use, since a process often needs only one of them.
"""

import base64
import json
import os
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from foldwise_runtime.knowledge.local_model import LocalModel

REPLIES = 3


class Worker:
    model: "LocalModel"
    faiss: Any
    index: Any

    def load_model(
        self, _payload: bytes, *, name: str, dimensions: int, folder: str, download: bool, threads: int | None
    ) -> None:
        from foldwise_runtime.knowledge.local_model import LocalModel

        self.model = LocalModel(name, dimensions, folder, download=download, threads=threads)

    def embed(self, _payload: bytes, *, texts: list[str]) -> str:
        return base64.b64encode(self.model.embed(texts).tobytes()).decode()

    def load_faiss(self, _payload: bytes) -> None:
        import faiss

        self.faiss = faiss

    def build_index(self, vectors: bytes, *, dimensions: int, file: str) -> None:
        index = self.faiss.IndexFlatIP(dimensions)
        index.add(np.frombuffer(vectors, dtype=np.float32).reshape(-1, dimensions))
        self.faiss.write_index(index, file)

    def load_index(self, serialised: bytes) -> None:
        self.index = self.faiss.deserialize_index(np.frombuffer(serialised, dtype=np.uint8))

    def search(self, queries: bytes, *, count: int) -> list[int]:
        _, rows = self.index.search(np.frombuffer(queries, dtype=np.float32).reshape(-1, self.index.d), count)
        return [int(row) for row in rows.ravel()]


def serve() -> None:
    worker = Worker()
    with os.fdopen(REPLIES, "w") as replies:
        for line in sys.stdin.buffer:
            request = json.loads(line)
            payload = sys.stdin.buffer.read(request["size"])
            try:
                reply = {"value": getattr(worker, request["method"])(payload, **request["params"])}
            except Exception as error:
                reply = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
