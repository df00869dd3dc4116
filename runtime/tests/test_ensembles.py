from dataclasses import replace

import numpy as np
import pytest

from foldwise_runtime.ensembles import Blend, blend_weights
from foldwise_runtime.rows import Labels
from foldwise_runtime.task import Target, Task

NUMBERS = Task((Target("regression"),), "rmse")
TWO_CLASSES = Task((Target("binary", 2),), "logloss", loss="logloss")
THREE_CLASSES = replace(TWO_CLASSES, targets=(Target("multiclass", 3),))


def mixed(task, *members):
    return Blend(log_odds=True).apply(None, np.array(members), task)


def test_log_odds_are_averaged():
    # Odds of 1 and 9.
    assert mixed(TWO_CLASSES, [[0.5]], [[0.9]])[0, 0] == pytest.approx(0.75, abs=1e-3)
    assert mixed(NUMBERS, [[0.5]], [[0.9]])[0, 0] == pytest.approx(0.7)


def test_members_that_agree_are_left_as_they_are_however_sure():
    rare = [[1e-6], [2e-6], [0.3]]
    assert mixed(TWO_CLASSES, rare, rare) == pytest.approx(np.array(rare), rel=1e-6)


def test_a_probability_of_0_is_no_veto():
    assert mixed(THREE_CLASSES, [[1, 0, 0]], [[0, 1, 0]]) == pytest.approx(np.array([[0.5, 0.5, 0]]), abs=1e-9)


def weights_of(rows, *noises, twins=()):
    """Of members whose errors are mostly the same ones."""
    random = np.random.default_rng(0)
    truth = random.normal(size=(rows, 1))
    shared = truth + random.normal(size=truth.shape)
    members = np.array([shared + noise * random.normal(size=truth.shape) for noise in noises])
    return blend_weights(members, Labels(truth), NUMBERS, twins)


def test_equal_models_all_keep_a_share_on_few_rows_and_a_bad_one_gets_none():
    weights = weights_of(200, 0.05, 0.05, 0.05, 0.05, 8)
    assert weights.sum() == pytest.approx(1)
    assert weights[:4].min() > 0.03
    assert weights[4] == 0
    assert weights_of(200, 0.05, 0.05, 0.05, 0.05, 8, twins=range(4))[:4].min() == 0


def test_a_clear_leader_gets_the_weight_that_is_best_and_no_more():
    # By the inverse of their own variances.
    assert weights_of(50_000, 0.5, 1) == pytest.approx([0.8, 0.2], abs=0.02)
