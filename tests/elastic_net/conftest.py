import numpy as np
import pytest

from forcefinder_lite.regularization import System


@pytest.fixture(scope="session")
def sparse_system():
    """Makes a system with graded singular values, in which every other source is off."""

    def make(
        responses, sources, columns=1, *, lines=3, condition=30, noise=0.01, real=False, seed=0
    ):
        rng = np.random.default_rng(seed)

        def draw(*shape):
            return rng.normal(size=shape) if real else rng.normal(size=(*shape, 2)) @ [1, 1j]

        left, values, right = np.linalg.svd(draw(lines, responses, sources), full_matrices=False)
        matrices = left * np.geomspace(1, 1 / condition, values.shape[1]) @ right
        truth = draw(lines, sources, columns)
        truth[:, 1::2] = 0
        return System(matrices, matrices @ truth + noise * draw(lines, responses, columns))[:]

    return make
