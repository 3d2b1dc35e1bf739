import numpy as np
import pytest

import forcefinder_lite as ffl
from forcefinder_lite import structures

KINDS = ["spectra", "cases", "cpsd", "time"]
RATE, FREQUENCIES = 1024, np.arange(0, 513, 2.0)


def gaussian(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


@pytest.fixture
def noise():
    """Draws complex normal numbers of any shape."""
    rng = np.random.default_rng(0)
    return lambda *shape: gaussian(rng, *shape)


@pytest.fixture(scope="session")
def frf():
    """Eight sensors and four sources on a well-damped plate."""
    plate = structures.plate(damping=0.05)
    return plate.frf(FREQUENCIES, plate.points(8), plate.points(4, seed=1))


@pytest.fixture(params=KINDS)
def forces_for(request):
    """Makes correlated sources of each kind in turn, for the columns of an FRF."""

    def make(frf):
        rng, (lines, _, count) = np.random.default_rng(1), frf.shape
        mixing, labels = np.eye(count) + 0.3, (frf.sources, frf.source_units)
        if request.param == "time":
            times = np.arange(2 * RATE)[:, None] / RATE
            tones = np.sin(2 * np.pi * times * rng.uniform(100, 300, count))
            return ffl.TimeHistory(
                tones * np.exp(-(((times - 0.6) / 0.1) ** 2)) @ mixing, RATE, *labels
            )
        columns = mixing @ gaussian(rng, lines, count, 3)
        if request.param == "cpsd":
            return ffl.CPSD(columns @ columns.conj().mT, frf.frequencies, *labels)
        values = columns if request.param == "cases" else columns[:, :, 0]
        return ffl.Spectra(values, frf.frequencies, *labels)

    return make


@pytest.fixture
def assert_same():
    """Compares two signals or arrays, relative to the size of the second.

    For time histories, FRFs are interpolated between their lines, which costs some digits.
    """

    def check(got, expected, tolerance=1e-9):
        if isinstance(got, ffl.TimeHistory):
            tolerance = max(tolerance, 1e-4)
        got, expected = np.asarray(got), np.asarray(expected)
        assert got.shape == expected.shape
        assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)

    return check
