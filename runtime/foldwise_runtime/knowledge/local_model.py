"""The embedding model for machines with no embedding service."""

from collections.abc import Sequence

import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from numpy.typing import NDArray


class LocalModel:
    """A mean-pooled ONNX sentence model from Hugging Face, giving unit vectors."""

    def __init__(self, name: str, dimensions: int, folder: str, *, download: bool, threads: int | None) -> None:
        TextEmbedding.add_custom_model(
            name, pooling=PoolingType.MEAN, normalization=True, sources=ModelSource(hf=name), dim=dimensions
        )
        self._model = TextEmbedding(name, cache_dir=folder, threads=threads, local_files_only=not download)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # A batch is padded to its longest text, so like lengths go together.
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        vectors = np.array(list(self._model.embed([texts[at] for at in order], batch_size=8)), dtype=np.float32)
        return vectors[np.argsort(order)]
