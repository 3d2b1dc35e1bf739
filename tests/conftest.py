from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of measured data beside the checkout, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the measured data in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def random_problem():
    """Makes (frfs, responses, frequencies, true sources) with a chosen condition number."""

    def make(responses=9, sources=5, *, lines=6, condition=1e3, noise=1e-2, seed=0):
        rng = np.random.default_rng(seed)

        def gaussian(*shape):
            return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)

        left, _, right = np.linalg.svd(gaussian(lines, responses, sources), full_matrices=False)
        frfs = left * np.geomspace(1, 1 / condition, min(responses, sources)) @ right
        truth = gaussian(lines, sources)
        measured = (frfs @ truth[..., None])[..., 0] + noise * gaussian(lines, responses)
        return frfs, measured, 10.0 * np.arange(1, lines + 1), truth

    return make
