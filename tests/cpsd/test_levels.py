import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import forcefinder_lite as ffl
from forcefinder_lite.analysis.levels import band_levels, level_error, rms_levels

LINES = np.arange(20.0, 2000, 2)


def flat(levels, dofs=None):
    return ffl.CPSD.from_autospectra(np.tile(levels, (len(LINES), 1)), LINES, dofs)


def test_errors_and_their_summaries():
    error = level_error(flat([7, 0.2, 10], ["c", "b", "a"]), flat([1, 2], ["a", "b"]))
    assert error.names == ("a", "b")
    assert_allclose(error.channels[5], [10, -10])
    assert_allclose(error.overall, [10, -10])
    assert_allclose(error.weighted, (10 - 4 * 10) / 5)
    assert_allclose(error.average, 10 * np.log10(10.1 / 2))
    assert_allclose(error.rms, 10)
    assert_allclose(level_error(flat([2]), flat([1]), fraction=6).channels, 10 * np.log10(2))


def test_a_channel_without_a_specification_is_left_out_of_the_summaries():
    error = level_error(flat([10, 5]), flat([1, 0]))
    assert np.isnan(error.channels[:, 1]).all()
    assert_allclose([error.weighted, error.average, error.rms], 10)


@pytest.mark.parametrize("labelled", [True, False])
def test_training_and_validation_channels_of_an_estimate(labelled):
    test = ffl.structures.simulate(sensors=5, sources=2, frequencies=LINES[:20])
    data = (test.frf, test.responses) if labelled else (test.frf.values, test.responses.values)
    estimate = ffl.SPR(*data, LINES[:20], validation=[3]).pinv()
    expected = 20 * np.log10(np.abs(estimate.predict().values / test.responses.values))
    held_out = level_error(estimate, "validation")
    assert held_out.names == (("104Z+",) if labelled else ("3",))
    assert_allclose(held_out.channels, expected[:, [3]])
    assert_allclose(level_error(estimate, "training").channels, expected[:, [0, 1, 2, 4]])
    assert_allclose(level_error(estimate).channels, expected)


def test_rms_levels_of_each_kind():
    assert_allclose(rms_levels(flat([0.04], ["a"]))["a"], np.sqrt(0.04 * 1980))
    assert_allclose(rms_levels(ffl.Spectra([[1], [4j]], [0, 50]))["0"], 3)
    wave = 1 + 4 * np.sin(2 * np.pi * np.arange(100) / 20)
    assert_allclose(rms_levels(ffl.TimeHistory(wave[:, None], 1000))["0"], 3)


def test_third_octaves_of_white_noise():
    bands = band_levels(flat([1.0]))
    assert_allclose(bands.centres[[0, 7, 17, -1]], [19.953, 100, 1000, 1995.3], rtol=1e-4)
    assert bands.complete.tolist() == [False, *[True] * 19, False]
    assert_allclose(bands.rms[1:-1, 0] ** 2, bands.centres[1:-1] * (10**0.05 - 10**-0.05))


def test_a_tone_falls_in_one_band():
    bands = band_levels(ffl.Spectra((LINES == 1122)[:, None] * 2.0, LINES))
    assert_allclose(bands.rms[:, 0], np.isclose(bands.centres, 1000) * np.sqrt(2))


@given(st.integers(1, 24), st.integers(0, 99))
def test_bands_add_up_to_the_overall_level_on_uneven_lines(fraction, seed):
    rng = np.random.default_rng(seed)
    cpsd = ffl.CPSD.from_autospectra(rng.random((50, 1)), 9 + rng.uniform(0.1, 9, 50).cumsum())
    assert_allclose(np.linalg.norm(band_levels(cpsd, fraction).rms), rms_levels(cpsd)["0"])


def test_bad_input_is_refused():
    with pytest.raises(TypeError, match="CPSD on both sides"):
        level_error(flat([1]), ffl.Spectra(np.ones((len(LINES), 1)), LINES))
    with pytest.raises(ValueError, match="bands per octave"):
        band_levels(flat([1]), 1 / 3)
