"""LightGBM on each row's own label. In a ranking it has a name of its own, to set it apart from LambdaRank."""

from foldwise_runtime.models.lightgbm import LightGbm

MODEL = LightGbm
