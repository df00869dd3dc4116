"""What is predicted and how it is scored, as TypeScript decided it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array

Space = Literal["raw", "log", "log1p"]


def bounds_of(coverage: float) -> tuple[float, float]:
    """The quantiles between which a central interval lies."""
    return (1 - coverage) / 2, (1 + coverage) / 2


@dataclass(frozen=True)
class Target:
    kind: Literal["regression", "ordinal", "binary", "multiclass"]
    # Classes are coded from 0, the positive one of two as 1. An ordinal target keeps its grades.
    classes: int = 0
    grades: tuple[float, ...] = ()

    @property
    def is_class(self) -> bool:
        return self.kind in ("binary", "multiclass")

    @property
    def width(self) -> int:
        return self.classes if self.kind == "multiclass" else 1


@dataclass(frozen=True)
class Task:
    """Predictions are rows by outputs; each target owns `width` neighbouring outputs."""

    targets: tuple[Target, ...]
    metric: str
    top_k: int = 0
    # Models fit, and blends mix, a numeric target in this space. The last step maps it back.
    space: Space = "raw"
    # The smooth loss that stands in for the metric where a step function would be noise.
    # "within" is the squared error once each query's mean error is taken out, which no ranking depends on.
    loss: Literal["l2", "l1", "logloss", "within"] = "l2"
    # The measures of which a ranking metric is the mean, each with its cut-off.
    parts: tuple[tuple[str, int], ...] = ()
    # For a forecast.
    series: Series | None = None
    # The quantile of a pinball loss, or the coverage that a Winkler score asks for.
    level: float | None = None
    # The coverage of the interval that goes with each prediction, where one is wanted.
    interval: float | None = None

    @classmethod
    def parse(cls, spec: dict[str, Any]) -> "Task":
        targets = tuple(Target(t["kind"], t["classes"], tuple(t["grades"])) for t in spec["targets"])
        parts = tuple((part["measure"], part["topK"]) for part in spec["parts"])
        more = Series.parse(spec["series"]) if "series" in spec else None, spec.get("level"), spec.get("interval")
        return cls(targets, spec["metric"], spec["topK"], spec["space"], spec["loss"], parts, *more)

    @property
    def width(self) -> int:
        return sum(target.width for target in self.targets)

    @property
    def levels(self) -> tuple[float, ...]:
        """The quantiles that the metric scores, if it is one of those."""
        if self.level is None:
            return ()
        return bounds_of(self.level) if self.metric == "winkler" else (self.level,)

    @property
    def needs_bands(self) -> bool:
        return self.level is not None or self.interval is not None

    def split(self, predictions: Array) -> list[Array]:
        ends = np.cumsum([target.width for target in self.targets])
        return np.split(predictions, ends[:-1], axis=1)

    def to_space(self, labels: Array) -> Array:
        return labels if self.space == "raw" else np.log(labels) if self.space == "log" else np.log1p(labels)

    def from_space(self, values: Array) -> Array:
        return values if self.space == "raw" else np.exp(values) if self.space == "log" else np.expm1(values)

    def responses(self, labels: Array) -> Array:
        """What a perfect model would predict: the labels, with classes spread over their outputs."""
        blocks = [
            np.where(np.isnan(column), np.nan, column == np.arange(target.classes))
            if target.kind == "multiclass"
            else column
            for target, column in zip(self.targets, labels.T[:, :, None], strict=True)
        ]
        return np.hstack(blocks).astype(np.float64)
