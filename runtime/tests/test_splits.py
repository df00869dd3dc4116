import base64
import gzip

import numpy as np
import pytest

from foldwise_runtime.exported.splits import TRAINS, VALIDATES, new_folds, stored_folds

SPLIT = {"folds": 4, "parts": 4, "share": 0.1, "isStratified": True}
RANDOM = np.random.default_rng(0)
ROLES = {"target0": (RANDOM.random(400) < 0.1).astype(float)}
GROUPS, TIMES = RANDOM.integers(40, size=(2, 400)).astype(float)


def test_each_row_is_validated_once_and_each_fold_has_its_share_of_a_rare_class():
    validated = new_folds(SPLIT, ROLES, 400, 0) == VALIDATES
    assert (validated.sum(axis=0) == 1).all()
    assert np.ptp(validated @ ROLES["target0"]) <= 1


def test_groups_stay_whole_and_outside_rows_only_train():
    for fold in new_folds(SPLIT, {**ROLES, "group": GROUPS}, 300, 0):
        assert not set(GROUPS[fold == TRAINS]) & set(GROUPS[fold == VALIDATES])
        assert VALIDATES not in fold[300:] and TRAINS in fold[300:]


def test_a_fold_learns_from_earlier_rows_only_and_the_last_is_the_latest():
    folds = new_folds(SPLIT, {**ROLES, "time": TIMES}, 400, 0)
    assert all(TIMES[fold == TRAINS].max() < TIMES[fold == VALIDATES].min() for fold in folds)
    assert TIMES[folds[-1] == VALIDATES].max() == TIMES.max()


def test_the_runs_folds_are_used_only_where_they_fit_and_do_not_leak():
    folds = new_folds(SPLIT, {**ROLES, "group": GROUPS}, 400, 0).astype(np.uint8)
    split = {**SPLIT, "stored": base64.b64encode(gzip.compress(folds.tobytes()))}
    assert (stored_folds(split, {**ROLES, "group": GROUPS}, 400) == folds).all()
    assert stored_folds(split, {**ROLES, "group": GROUPS[::-1]}, 400) is None
    assert stored_folds(split, {"target0": ROLES["target0"][:300]}, 300) is None


def test_too_few_groups_are_refused():
    with pytest.raises(ValueError, match="cannot be cut into 4 folds"):
        new_folds(SPLIT, {**ROLES, "group": GROUPS % 2}, 400, 0)


def test_a_few_large_moments_are_a_period_each():
    months = np.arange(400.0) % 6
    folds = new_folds(SPLIT, {**ROLES, "time": months}, 400, 0)
    assert [set(months[fold == VALIDATES]) for fold in folds] == [{2}, {3}, {4}, {5}]
