import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.models.base import FitInput, Sample
from foldwise_runtime.models.realmlp import RealMlp
from foldwise_runtime.models.tabm import TabM
from foldwise_runtime.networks.layers import Mode
from foldwise_runtime.networks.training import Masks, Recipe, predicted, train
from foldwise_runtime.rows import Context, Labels, Rows
from foldwise_runtime.tables import take
from foldwise_runtime.task import Target, Task

PARAMS = {
    "rounds": 30,
    "members": 2,
    "width": 24,
    "depth": 2,
    "batch": 64,
    "step": 0.1,
    "l2": 0.01,
    "dropout": 0.1,
    "input_dropout": 0,
    "selection": 2,
    "embedding": "bins",
    "bins": 16,
    "most_values": 4,
    "is_averaged": False,
    "loss": "l2",
}
CONTEXT = Context(Task((Target("regression"),), "rmse"), kinds={"x": "number", "grade": "number", "shop": "category"})
KINDS = pytest.mark.parametrize(("family", "embedding"), [(f, e) for f in (RealMlp, TabM) for e in ("bins", "waves")])

RANDOM = np.random.default_rng(0)
X, SHOP, NOISE = RANDOM.uniform(-3, 3, 1500), RANDOM.integers(40, size=1500), RANDOM.normal(size=1500)
TABLE = {"x": X, "grade": RANDOM.integers(3, size=1500).astype(float), "shop": pd.Categorical(SHOP)}
SIGNAL = np.sin(2 * X) + SHOP % 2


def begun(model, labels, classes):
    encoder = model.encoder(TABLE, CONTEXT)
    sample = Sample(encoder.transform(TABLE), labels, None, None, None)
    return model.network(FitInput(sample, None, classes, encoder, 0, 1, {}, 0)), sample


def fitted(model, labels):
    rows = Rows(TABLE, Labels(labels[:, None]))
    return model.fit(rows.take(np.arange(1000)), rows.take(np.arange(1000, 1250)), CONTEXT)


def error(model, labels):
    predictions = model.apply(fitted(model, labels).state, take(TABLE, np.arange(1250, 1500)), CONTEXT)
    return np.abs(predictions[:, 0] - SIGNAL[1250:]).mean()


@KINDS
def test_every_gradient_is_the_slope_of_the_output(family, embedding):
    network, sample = begun(family(**PARAMS | {"embedding": embedding, "input_dropout": 0.2}), SHOP % 3, 3)
    rows, random = sample.features[:20].astype(np.float64), np.random.default_rng(1)
    direction = random.normal(size=(2, 3, 20))

    def forward():
        return network.forward(rows, Mode(mask=Masks(np, 0)))

    for weight in network.weights:
        weight.value, weight.gradient = weight.value.astype(np.float64), np.zeros(weight.value.shape)
    forward()[1](direction.copy())

    assert len(network.weights) >= 9
    for weight in network.weights:
        nudge, before = 1e-6 * random.normal(size=weight.value.shape), forward()[0]
        weight.value += nudge
        assert ((forward()[0] - before) * direction).sum() == pytest.approx((weight.gradient * nudge).sum(), rel=2e-3)


@KINDS
def test_learns_a_curve_and_a_category_of_many_levels(family, embedding):
    assert error(family(**PARAMS | {"embedding": embedding}), SIGNAL) < 0.15


@pytest.mark.parametrize("is_averaged", [False, True])
def test_stops_on_noise_and_not_while_it_gains(is_averaged):
    model = RealMlp(**PARAMS | {"is_averaged": is_averaged, "dropout": 0, "rounds": 20})
    assert fitted(model, NOISE).rounds < [6]
    assert fitted(model, SIGNAL).rounds > [12]


def test_an_absolute_loss_is_not_pulled_by_outliers():
    labels = SIGNAL + 8 * (np.arange(1500) % 10 == 0)
    assert error(RealMlp(**PARAMS | {"loss": "huber"}), labels) < error(RealMlp(**PARAMS), labels) / 2


def test_a_seed_settles_the_fit():
    errors = [error(TabM(**PARAMS | {"rounds": 2, "seed": seed}), SIGNAL) for seed in (0, 0, 1)]
    assert errors[0] == errors[1] != errors[2]


@KINDS
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_pytorch_trains_it_as_numpy_does(family, embedding, classes):
    """This is the code that runs on a GPU."""
    torch = pytest.importorskip("torch")
    model, found = family(**PARAMS | {"embedding": embedding}), []
    for xp in (np, torch):
        network, sample = begun(model, SHOP % classes if classes else SIGNAL, classes)
        train(network, sample, sample, Recipe(2, 64, 0.1, 0.01, family is TabM, classes == 0, classes), 0, xp)
        found.append(predicted(network, sample.features, classes))
    assert np.ptp(found[0]) > 0.3
    np.testing.assert_allclose(*found, atol=0.01)
