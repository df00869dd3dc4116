import numpy as np
import pytest

from foldwise_runtime import decisions
from foldwise_runtime.rows import Labels
from foldwise_runtime.task import Target, Task
from foldwise_runtime.trust import expectation

NUMBER = Task((Target("regression"),), "mse")
F1 = Task((Target("binary", 2),), "f1", loss="logloss")


def scoring(task, predictions, values):
    labels = Labels(values.astype(float)[:, None])
    return expectation.scorer(task, decisions.Decide().fit(predictions, labels, task), labels), labels


def draws_of(units):
    return expectation.resamples(units, np.random.default_rng(0))


def test_the_standard_error_is_that_of_a_mean_over_the_independent_units():
    errors = np.random.default_rng(0).normal(size=200)
    predictions = np.zeros((2000, 1))
    score, _ = scoring(NUMBER, predictions, np.repeat(errors, 10))
    by_row, by_unit = (
        expectation.standard_error(score, predictions, draws_of(units))
        for units in (np.arange(2000), np.arange(2000) // 10)
    )
    assert by_row == pytest.approx(np.std(errors**2) / np.sqrt(2000), rel=0.2)
    assert by_unit == pytest.approx(np.std(errors**2) / np.sqrt(200), rel=0.2)


def test_picking_among_equals_flatters_the_winner_and_a_true_lead_does_not():
    random = np.random.default_rng(0)
    values = random.normal(size=200)
    equals = random.normal(size=(40, 200, 1))
    score, labels = scoring(NUMBER, equals[0], values)

    def optimism(candidates):
        return expectation.selection_optimism(NUMBER, score, candidates, labels, draws_of(np.arange(200)))

    scores = [score(each, None) for each in equals]
    luck = min(scores) - np.mean(scores)
    assert 1.5 * luck < optimism(equals) < 0.4 * luck
    assert optimism(np.concatenate([equals, values[None, :, None]])) == 0


def test_a_threshold_flatters_few_rows_more_than_many():
    def optimism(rows):
        leads = []
        for seed in range(8):
            random = np.random.default_rng(seed)
            predictions = random.uniform(0, 0.6, (rows, 1))
            score, labels = scoring(F1, predictions, random.uniform(size=rows) < predictions[:, 0])
            leads.append(expectation.rule_optimism(F1, score, predictions, labels, seed))
        return np.mean(leads)

    assert optimism(150) > 2 * abs(optimism(6000))


def test_the_folds_disagreement_costs_its_variance_in_a_squared_error():
    random = np.random.default_rng(0)
    truth, on_test = random.normal(size=(2, 4000, 1))
    noise = expectation.FoldNoise(NUMBER, truth, on_test + 0.5 * random.normal(size=(5, 4000, 1)), 0)

    def squared_error(values):
        return float(np.mean((values - truth) ** 2))

    assert noise.cost(squared_error, 1) == pytest.approx(-0.25, rel=0.05)
    assert noise.cost(squared_error, 0.4) == pytest.approx(-0.1, rel=0.05)


def test_early_stopping_explains_all_of_a_slight_agreement_and_little_of_a_real_one():
    random = np.random.default_rng(0)
    values, others = random.normal(size=(2, 1000))

    def luck(predictions):
        score, labels = scoring(NUMBER, predictions[:, None], values)
        return expectation.luck(NUMBER, score, predictions[:, None], labels, 5, 0)

    assert luck(0.003 * values + 0.01 * others) == (1, pytest.approx(values.var(), abs=0.01))
    # Five choices flatter a loss of 1 by 2 * 5 / 1000, and shuffling raises it by 2.
    assert luck(values + others)[0] == pytest.approx(0.005, rel=0.2)


def test_rows_of_one_date_still_have_a_standard_error():
    units = [Labels(np.zeros((60, 1)), times=np.arange(60) % dates).units() for dates in (1, 2, 3)]
    assert [len(np.unique(each)) for each in units] == [60, 60, 3]
