from dataclasses import dataclass, replace

import numpy as np
import pytest

import forcefinder_lite as ffl
from forcefinder_lite.regularization import System


def gaussian(seed, *shape):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


@dataclass(frozen=True)
class Case:
    """A simulated test on bare arrays, with one column."""

    frequencies: np.ndarray
    frfs: np.ndarray
    truth: np.ndarray
    responses: np.ndarray
    levels: np.ndarray
    noise: float

    def changed(self, **changes):
        return replace(self, **changes)

    def driven_by(self, truth):
        """The same structure and noise under other sources."""
        change = (self.frfs @ (truth - self.truth)[..., None])[..., 0]
        return replace(self, truth=truth, responses=self.responses + change)

    def solve(self, **known):
        """The sources, their standard deviations and the solution."""
        system = System(self.frfs, self.responses[..., None], self.frequencies, **known)
        solution = ffl.Bayes().solve(system)
        covariance = ffl.Bayes().covariance(system[:], solution)[:, 0]
        return solution.sources[..., 0], np.sqrt(np.einsum("lii->li", covariance).real), solution

    def error(self, sources):
        return np.linalg.norm(sources - self.truth) / np.linalg.norm(self.truth)

    def coverage(self, sources, std):
        return (np.abs(sources - self.truth) <= 1.7308 * std)[self.truth != 0].mean()

    def limit(self):
        """The error of the Wiener filter that knows the levels of the sources and the noise."""
        scaled = self.frfs * self.levels[:, None] / self.noise
        normal = scaled.conj().mT @ scaled + np.eye(scaled.shape[2])
        best = np.linalg.solve(normal, scaled.conj().mT @ self.responses[..., None] / self.noise)
        return self.error(self.levels * best[..., 0])


@pytest.fixture(scope="session")
def simulate():
    def make(sensors=12, sources=5, *, lines=400, snr_db=30, spread=0.5, active=None, **options):
        structure, seed = options.get("structure", ffl.structures.plate()), options.get("seed", 0)
        frequencies = np.linspace(40, 1200, lines)
        points = (
            structure.points(sensors, seed=seed),
            structure.points(sources, spread=spread, seed=seed + 1),
        )
        frfs = np.array(structure.frf(frequencies, *points))
        levels = np.geomspace(1, 0.3, sources) / np.hypot(1, frequencies[:, None] / 700)
        levels[:, active or sources :] = 0
        truth = levels * gaussian(seed, lines, sources)
        clean = (frfs @ truth[..., None])[..., 0]
        noise = np.sqrt(np.mean(np.abs(clean) ** 2)) * 10 ** (-snr_db / 20)
        responses = clean + noise * gaussian(seed + 100, lines, sensors)
        return Case(frequencies, frfs, truth, responses, levels, noise)

    return make


@pytest.fixture(scope="session", name="gaussian")
def gaussian_fixture():
    return gaussian


@pytest.fixture(scope="session")
def varied(simulate):
    """One case for each part of the model."""
    case = simulate(8, 3, lines=160)
    delays = np.exp(-2j * np.pi * np.outer(case.frequencies, [0.002, 0.011, 0.02]))
    return {
        "random": case,
        "impact": case.driven_by(case.levels * delays),
        "coherent": case.driven_by(case.levels * gaussian(5, 160, 1)),
        "scatter": case.changed(frfs=case.frfs * (1 + 0.1 * gaussian(6, *case.frfs.shape))),
        "shift": case.changed(frfs=case.frfs + 0.4 * np.gradient(case.frfs, axis=0)),
    }
