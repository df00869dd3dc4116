import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from foldwise_runtime import decisions
from foldwise_runtime.metrics import METRICS, Scored
from foldwise_runtime.ranking_metrics import ranking_score
from foldwise_runtime.rows import Labels
from foldwise_runtime.task import Target, Task

random = np.random.default_rng(0)
ROWS = 300
PAIR, CLASSES = (random.integers(2, size=(2, ROWS)), random.integers(4, size=(2, ROWS)))
AMOUNTS = random.lognormal(size=(2, ROWS))
CHANCES, SPREAD = random.random(ROWS).round(1).clip(0.05, 0.95), random.dirichlet(np.ones(4), ROWS)

AGAINST_SKLEARN = [
    ("accuracy", *CLASSES, sk.accuracy_score, {}),
    ("balanced_accuracy", *CLASSES, sk.balanced_accuracy_score, {}),
    ("f1", *PAIR, sk.f1_score, {}),
    ("f1_macro", *CLASSES, sk.f1_score, {"average": "macro"}),
    ("f1_micro", *CLASSES, sk.f1_score, {"average": "micro"}),
    ("average_precision", PAIR[0], CHANCES, sk.average_precision_score, {}),
    ("average_precision", CLASSES[0], SPREAD, sk.average_precision_score, {}),
    ("brier", PAIR[0], CHANCES, sk.brier_score_loss, {}),
    ("brier", CLASSES[0], SPREAD, sk.brier_score_loss, {}),
    ("mcc", *CLASSES, sk.matthews_corrcoef, {}),
    ("qwk", *CLASSES, sk.cohen_kappa_score, {"weights": "quadratic"}),
    ("auc", PAIR[0], CHANCES, sk.roc_auc_score, {}),
    ("auc", CLASSES[0], SPREAD, sk.roc_auc_score, {"multi_class": "ovr"}),
    ("gini", PAIR[0], CHANCES, lambda *given, **named: 2 * sk.roc_auc_score(*given, **named) - 1, {}),
    ("logloss", PAIR[0], CHANCES, sk.log_loss, {}),
    ("logloss", CLASSES[0], SPREAD, sk.log_loss, {}),
    ("mse", *AMOUNTS, sk.mean_squared_error, {}),
    ("rmse", *AMOUNTS, sk.root_mean_squared_error, {}),
    ("rmsle", *AMOUNTS, sk.root_mean_squared_log_error, {}),
    ("mae", *AMOUNTS, sk.mean_absolute_error, {}),
    ("median_ae", *AMOUNTS, sk.median_absolute_error, {}),
    ("mape", *AMOUNTS, sk.mean_absolute_percentage_error, {}),
    ("r2", *AMOUNTS, sk.r2_score, {}),
]


@pytest.mark.parametrize("weights", [None, random.random(ROWS) + 0.1], ids=["plain", "weighted"])
@pytest.mark.parametrize(("name", "truth", "predicted", "theirs", "options"), AGAINST_SKLEARN)
def test_agrees_with_scikit_learn(name, truth, predicted, theirs, options, weights):
    expected = theirs(truth, predicted, sample_weight=weights, **options)
    assert METRICS[name].score(Scored(truth, predicted, weights)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "truth", "predicted", "expected"),
    [
        ("map", [0, 1, 2], [[0, 1], [0, 1], [0, 1]], (1 + 1 / 2 + 0) / 3),
        ("smape", [100, 0, 10], [50, 0, 30], 200 * (50 / 150 + 0 + 20 / 40) / 3),
        ("rmspe", [100, 0, 10], [90, 5, 12], np.sqrt((0.1**2 + 0.2**2) / 2)),
    ],
)
def test_worked_examples(name, truth, predicted, expected):
    assert METRICS[name].score(Scored(np.array(truth), np.array(predicted))) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "theirs"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)])
def test_correlations_agree_with_scipy_and_take_a_weight_as_copies_of_a_row(name, theirs):
    truth, predicted, copies = AMOUNTS[0], (AMOUNTS[0] + AMOUNTS[1]).round(), 1 + CLASSES[0]
    assert METRICS[name].score(Scored(truth, predicted)) == pytest.approx(theirs(truth, predicted)[0])
    expected = theirs(truth.repeat(copies), predicted.repeat(copies))[0]
    assert METRICS[name].score(Scored(truth, predicted, copies)) == pytest.approx(expected)


def test_micro_f1_pools_the_cells_of_several_targets():
    task, chances = Task((Target("binary", 2),) * 2, "f1_micro", loss="logloss"), SPREAD[:, :2] * 2
    labels = Labels(PAIR.T.astype(float))
    found = decisions.score(task, decisions.Decide().fit(chances, labels, task), chances, labels)
    assert found == pytest.approx(sk.f1_score(PAIR.T, chances > 0.5, average="micro"))


def test_ranking_measures_agree_with_scikit_learn_query_by_query():
    queries, labels, scores = random.integers(40, size=ROWS), PAIR[0].astype(float), random.random(ROWS)
    rows = [queries == query for query in np.unique(queries)]
    mixed = [each for each in rows if 0 < labels[each].sum() < each.sum()]
    gauc = np.average(
        [sk.roc_auc_score(labels[r], CHANCES[r]) for r in mixed], weights=[labels[r].sum() for r in mixed]
    )
    ndcg = np.mean([sk.ndcg_score([labels[r]], [scores[r]], k=3) if r.sum() > 1 else labels[r][0] for r in rows])
    assert ranking_score((("gauc", 0),), labels, CHANCES, queries, None) == pytest.approx(gauc)
    assert ranking_score((("ndcg", 3),), labels, scores, queries, None) == pytest.approx(ndcg)


def test_mean_average_precision_within_queries():
    labels, scores, queries = np.array([1.0, 0, 1, 1, 0, 0]), -np.arange(6.0), np.array([0, 0, 0, 0, 1, 1])
    assert ranking_score((("gmap", 3),), labels, scores, queries, None) == pytest.approx(((1 + 2 / 3) / 3 + 0) / 2)


@pytest.mark.parametrize("metric", ["f1", "mcc", "balanced_accuracy"])
def test_the_threshold_moves_toward_a_rare_class(metric):
    chances = np.random.default_rng(1).beta(1, 9, (4000, 1))
    labels = Labels((np.random.default_rng(2).random((4000, 1)) < chances).astype(float))
    task = Task((Target("binary", 2),), metric, loss="logloss")
    fitted, halfway = decisions.Decide().fit(chances, labels, task), [decisions.Rule()]
    assert decisions.score(task, fitted, chances, labels) > decisions.score(task, halfway, chances, labels) + 0.1
