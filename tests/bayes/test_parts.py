"""The numerical parts against textbook formulas."""

import numpy as np
import pytest

from forcefinder_lite.regularization.bayes.error_bars import covariance
from forcefinder_lite.regularization.bayes.field import Field, Freedom, Knots
from forcefinder_lite.regularization.bayes.frfs import LocalFit
from forcefinder_lite.regularization.bayes.kernels import posterior
from forcefinder_lite.regularization.bayes.patterns import _solve_chain
from forcefinder_lite.regularization.bayes.weights import Weights


@pytest.mark.parametrize(("m", "n"), [(11, 4), (5, 5), (3, 13), (1, 1)])
def test_the_posterior_is_that_of_the_normal_equations(gaussian, m, n):
    matrix, columns = gaussian(0, m, n), gaussian(1, m, 2)
    prior, noise = np.geomspace(0.1, 5, n), np.geomspace(2, 0.01, m)
    mean, determined, misfit, free, cost = (
        part[0] for part in posterior(matrix[None], columns[None], prior[None], noise[None])
    )
    total = matrix * prior @ matrix.conj().T + np.diag(noise)
    gain = prior[:, None] * matrix.conj().T @ np.linalg.inv(total)
    np.testing.assert_allclose(mean, gain @ columns)
    np.testing.assert_allclose(determined, np.diag(gain @ matrix).real)
    np.testing.assert_allclose(free, 1 - np.diag(matrix @ gain).real)
    np.testing.assert_allclose(misfit * noise, (np.abs(columns - matrix @ mean) ** 2).sum(axis=1))
    expected = np.linalg.slogdet(total)[1] + np.vdot(columns, np.linalg.solve(total, columns)).real
    np.testing.assert_allclose(cost + np.log(noise).sum(), expected)


def test_the_covariance_with_a_pattern_is_the_gaussian_posterior(gaussian):
    matrix, pattern = gaussian(0, 6, 4), gaussian(1, 4, 1)
    own, noise = np.geomspace(0.1, 1, 4), np.geomspace(0.01, 1, 6)
    pulse, strength, shift = np.zeros((1, 4), complex), np.full((1, 1), 3.0), np.zeros((1, 1))
    weights = Weights(own[None], pattern[None], strength, pulse, noise[None], shift)
    prior = np.diag(own) + 3 * pattern @ pattern.conj().T
    expected = np.linalg.inv(np.linalg.inv(prior) + matrix.conj().T / noise @ matrix)
    np.testing.assert_allclose(covariance(weights, matrix[None])[0], expected)


def test_a_chain_is_solved_like_the_dense_system(gaussian):
    near = np.abs(np.subtract.outer(*[np.arange(15) // 3] * 2)) <= 1
    dense = gaussian(0, 15, 15) * near
    dense, target = dense + dense.conj().T + 12 * np.eye(15), gaussian(1, 5, 3)

    def blocks(matrix):
        grid, k = matrix.reshape(5, 3, 5, 3), np.arange(5)
        return grid[k, :, k], grid[k[:-1], :, k[1:]]

    values, *inverse = _solve_chain(*blocks(dense), target)
    np.testing.assert_allclose(values.ravel(), np.linalg.solve(dense, target.ravel()))
    for found, expected in zip(inverse, blocks(np.linalg.inv(dense)), strict=True):
        np.testing.assert_allclose(found, expected)


def test_a_local_fit_keeps_a_parabola_and_its_slope_on_an_uneven_axis():
    rng = np.random.default_rng(0)
    positions, reach = np.cumsum(rng.uniform(0.2, 3, 50)), rng.choice([0, 2, 16], 50)
    x = positions[:, None, None]
    rows = 2 - 3j * x + 0.5 * x**2
    np.testing.assert_allclose(LocalFit(rows, positions, reach)[:], rows)
    np.testing.assert_allclose(LocalFit(rows, positions, reach, slope=True)[5:], x[5:] - 3j)


def test_a_field_finds_variances_that_differ_in_level_and_slope(gaussian):
    truth = np.exp(np.outer(np.linspace(0, 1, 2000), [-3, 0, 2]) + np.array([0, 4, -2]))
    samples = truth * np.abs(gaussian(0, 2000, 3)) ** 2
    field = Field(Knots(2000, 20), 1.0, np.ones(3), Freedom(0.5, 0.1, 2))
    for _ in range(30):
        field.update(samples / field.values(), np.ones_like(samples), draws=1, hurry=True)
    assert np.log(field.values() / truth).std() < 0.12
