import numpy as np
import pytest
from scipy import signal

import forcefinder_lite as ffl

MIXING = np.array([[1.0, 0.5], [-0.3, 2.0], [0.7, 0.1]])


def white(samples, channels, seed=0):
    return np.random.default_rng(seed).normal(size=(samples, channels))


def record(values, dofs=None):
    return ffl.TimeHistory(values, 100, dofs)


@pytest.mark.parametrize(("size", "overlap", "window"), [(64, 0.5, "hann"), (51, 0, "flattop")])
def test_cpsd_is_scipys_with_the_other_factor_conjugated(size, overlap, window):
    x = white(70_000, 2)
    x[3:, 1] += x[:-3, 0]
    cpsd = ffl.estimate_cpsd(record(x), size / 100, overlap=overlap, window=window)
    options = {"nperseg": size, "noverlap": int(overlap * size), "detrend": False}
    lines, expected = signal.csd(x.T[None], x.T[:, None], 100, window, **options)
    np.testing.assert_allclose(cpsd.values, expected.transpose(2, 0, 1), atol=1e-12)
    np.testing.assert_allclose(cpsd.frequencies, lines)
    assert cpsd.values[1, 1, 0].imag < 0  # the second channel lags


def test_averages_predict_the_scatter_of_overlapping_frames():
    cpsd = ffl.estimate_cpsd(record(white(20_000, 4)), 20.48, overlap=0.75)
    levels = cpsd.autospectra[1:-1]
    assert levels.mean() ** 2 / levels.var() == pytest.approx(cpsd.averages, rel=0.1)


def test_runs_line_up_by_label():
    first = record(white(512, 2), ["1X+", "2X+"])
    both = ffl.estimate_cpsd([first, first.select(["2X-", "1X+"])], 0.64)
    np.testing.assert_allclose(both.values, ffl.estimate_cpsd(first, 0.64).values)


def test_spectra_read_amplitude_and_phase():
    phase = 2 * np.pi * 10 * np.arange(2000)[:, None] / 100 + [0.3, 1.0]
    tones = record([2, 5] * np.cos(phase), ["1X+", "2X+"])
    np.testing.assert_allclose(ffl.estimate_spectra(tones)[200], [2, 5] * np.exp([0.3j, 1j]))
    referenced = ffl.estimate_spectra(tones, 0.5, reference="1X+")
    np.testing.assert_allclose(referenced[5], [2, 5 * np.exp(0.7j)], atol=1e-12)
    assert ffl.estimate_spectra([tones, tones], 10, overlap=0).shape == (501, 2, 4)


def test_frfs_of_whole_impacts_are_exact(fir):
    hits = [np.outer(np.eye(256)[5], where) for where in np.eye(2)]
    cases = [fir(hit) for hit in hits]
    frf = ffl.estimate_frf([x.record for x in cases], [ffl.TimeHistory(x, 1000) for x in hits])
    np.testing.assert_allclose(frf.values, cases[0].frf.values, atol=1e-10)
    assert frf.responses == cases[0].frf.responses
    assert frf.std is None


def test_h1_and_its_coherence_are_scipys():
    f = white(5000, 1)
    x = signal.lfilter([1, 0.5], [1, -0.7], f, axis=0) + white(5000, 1, seed=1)
    frf, options = ffl.estimate_frf(record(x), record(f), 1.28), {"nperseg": 128, "detrend": False}
    expected = signal.csd(f.T, x.T, **options)[1] / signal.welch(f.T, **options)[1]
    np.testing.assert_allclose(frf.values[:, 0], expected.T)
    np.testing.assert_allclose(frf.coherence[:, 0], signal.coherence(f.T, x.T, **options)[1].T)


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize(("unbiased", "biased"), [("H1", "H2"), ("H2", "H1")])
def test_each_method_ignores_noise_on_its_side(rows, unbiased, biased):
    f, noise = white(100_000, 2), 0.5 * white(100_000, 3, seed=1)
    x = f @ MIXING[:rows].T
    x, f = (x + noise[:, :rows], f) if unbiased == "H1" else (x, f + noise[:, :2])
    means = [
        ffl.estimate_frf(record(x), record(f), 0.32, method=method).values.mean(axis=0)
        for method in (unbiased, biased)
    ]
    np.testing.assert_allclose(means[0], MIXING[:rows], atol=0.01)
    assert np.abs(means[1] - MIXING[:rows]).max() > 0.1


def test_std_is_the_scatter_with_correlated_sources():
    f = white(8192, 2) @ [[1, 0.8], [0, 0.3]]
    frf = ffl.estimate_frf(record(f @ MIXING.T + white(8192, 3, seed=1)), record(f), 10.24)
    scatter, stated = (np.mean(np.abs(x) ** 2, axis=0) for x in (frf.values - MIXING, frf.std))
    np.testing.assert_allclose(scatter, stated, rtol=0.25)


def test_the_frfs_cover_the_excited_band():
    spectra = np.fft.rfft(white(200, 8), axis=0)
    spectra[:10] = spectra[61:] = 0
    drives = np.fft.irfft(spectra, axis=0)
    runs = [record(x[:, None]) for x in (2 * drives + 1e-2 * white(200, 8, seed=1)).T]
    frf = ffl.estimate_frf(runs, [record(x[:, None]) for x in (drives + 1e-4 * white(200, 8, 2)).T])
    assert frf.frequencies[[0, -1]].tolist() == [5, 30]


def test_mistakes_are_named():
    x, f = record(white(100, 1)), record(white(100, 2))
    with pytest.raises(ValueError, match="at least as many frames"):
        ffl.estimate_frf(x, f)
    with pytest.raises(ValueError, match="vary independently"):
        ffl.estimate_frf(x, record(x[:] * [1, 2]), 0.1)
    with pytest.raises(ValueError, match="recorded together"):
        ffl.estimate_frf(x, record(f[:50]), 0.1)
    with pytest.raises(ValueError, match="H2 needs"):
        ffl.estimate_frf(x, f, 0.1, method="H2")
    with pytest.raises(ValueError, match="Give frame in seconds"):
        ffl.estimate_cpsd(x, 64)
    with pytest.raises(ValueError, match="overlap must be"):
        ffl.estimate_cpsd(x, 0.1, overlap=50)
    with pytest.raises(TypeError, match="Wrap an array"):
        ffl.estimate_cpsd(x.values)
