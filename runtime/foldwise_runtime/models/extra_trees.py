from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from foldwise_runtime.models.random_forest import RandomForest


@dataclass(frozen=True, kw_only=True)
class ExtraTrees(RandomForest):
    estimators: ClassVar[tuple[Any, Any]] = (ExtraTreesRegressor, ExtraTreesClassifier)


MODEL = ExtraTrees
