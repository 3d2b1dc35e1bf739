"""Records whose truth comes from direct convolution or from a modal sum, not from our filters."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.signal import fftconvolve

import forcefinder_lite as ffl
from forcefinder_lite import structures


@dataclass
class Case:
    frf: ffl.FRF
    record: ffl.TimeHistory
    forces: np.ndarray

    def spr(self, **options):
        return ffl.SPR(self.frf, self.record, **options)

    def noisy(self, snr_db):
        return Case(self.frf, structures.add_noise(self.record, snr_db), self.forces)

    def error(self, estimate, samples=slice(None)):
        missed = (estimate.sources.values - self.forces)[samples]
        return np.linalg.norm(missed) / np.linalg.norm(self.forces[samples])


@pytest.fixture(scope="session")
def burst():
    """White forces from a fifth to half of the record."""

    def make(samples=1500, sources=2, seed=0):
        forces = np.random.default_rng(seed).normal(size=(samples, sources))
        forces[: samples // 5] = forces[samples // 2 :] = 0
        return forces

    return make


@pytest.fixture(scope="session")
def fir():
    """`forces` through random decaying taps, with FRFs from an FFT of `size`."""

    def make(forces, responses=5, size=256, taps=100, seed=0):
        shape = taps, responses, forces.shape[1]
        decay = np.exp(-5 * np.arange(taps) / taps)[:, None, None]
        impulse = np.random.default_rng(seed).normal(size=shape) * decay
        values = fftconvolve(impulse, forces[:, None], axes=0).sum(axis=2)[: len(forces)]
        labels = [f"{101 + i}Z+" for i in range(responses)]
        frf = ffl.FRF(np.fft.rfft(impulse, size, axis=0), np.fft.rfftfreq(size, 1e-3), labels)
        return Case(frf, ffl.TimeHistory(values, 1000, labels), forces)

    return make


@pytest.fixture(scope="session")
def plate():
    """Random forces of 100 to 350 Hz times an `envelope`, on a plate with modes far above that.

    The record is cut from the middle of a longer run.
    """

    def make(envelope, frequencies=None, response="acceleration"):
        structure, rate, lead = structures.plate(damping=0.06), 1024, 2048
        points = structure.points(6), structure.points(3, spread=0.5, seed=1)
        size = len(envelope) + 2 * lead
        lines = np.fft.rfftfreq(size, 1 / rate)
        shape = np.exp(-(((lines - 225) / 130) ** 8))[:, None]
        white = np.random.default_rng(0).normal(size=(size, 3))
        spectra = shape * np.fft.rfft(white * np.pad(envelope, lead, "edge")[:, None], axis=0)
        responses = np.einsum("lrs,ls->lr", structure.frf(lines, *points, response).values, spectra)
        values, forces = (np.fft.irfft(x, size, axis=0)[lead:-lead] for x in (responses, spectra))
        frf = structure.frf(
            np.arange(513) if frequencies is None else frequencies, *points, response
        )
        return Case(frf, ffl.TimeHistory(values, rate, frf.responses), forces)

    return make
