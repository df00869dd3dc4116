import numpy as np

from foldwise_runtime.screening import explained


def test_a_rare_class_does_not_make_an_empty_column_look_telling():
    random = np.random.default_rng(0)
    cause = random.random(10_000)
    residuals = (random.random(10_000) < 0.1 * cause)[:, None] - 0.05
    constant, coin, real = explained(residuals, [np.zeros(10_000), random.integers(2, size=10_000) * 1.0, cause])
    assert (constant < 1e-6, coin < 3.5, real > 10) == (True, True, True)
