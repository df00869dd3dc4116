import numpy as np

from foldwise_runtime.screening import explained


def test_a_rare_class_does_not_make_an_empty_column_look_telling():
    random = np.random.default_rng(0)
    cause = random.random(10_000)
    residuals = (random.random(10_000) < 0.1 * cause)[:, None] - 0.05
    constant, coin, real = explained(residuals, [np.zeros(10_000), random.integers(2, size=10_000) * 1.0, cause])
    assert (constant < 1e-6, coin < 3.5, real > 10) == (True, True, True)


def test_of_many_columns_of_noise_none_passes():
    passed = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        passed += any(explained(random.normal(size=(400, 1)), random.normal(size=(200, 400))))
    assert passed <= 4
