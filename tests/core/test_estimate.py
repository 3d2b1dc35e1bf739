"""Error bars, diagnostics and the summary of the classical solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import forcefinder_lite as ffl


def test_covariance_is_the_propagated_noise(random_problem):
    frfs, responses, frequencies, _ = random_problem()
    noise = np.linspace(0.01, 0.05, 9)
    estimate = ffl.SPR(frfs, responses, frequencies, noise=noise).tikhonov(1e-3)
    spread = np.linalg.solve(frfs.conj().mT @ frfs + 1e-3 * np.eye(5), frfs.conj().mT) * noise
    assert_allclose(estimate.covariance(), spread @ spread.conj().mT)
    assert_allclose(estimate.std, np.linalg.norm(spread, axis=2))
    assert_allclose(estimate.predict_std(), np.linalg.norm(frfs @ spread, axis=2))


@pytest.mark.parametrize("shape", [(20, 5), (6, 6)])
def test_std_matches_the_scatter_without_a_given_noise(random_problem, shape):
    frfs, responses, frequencies, truth = random_problem(*shape, lines=1000)
    estimate = ffl.SPR(frfs, responses, frequencies).pinv()
    scatter = np.linalg.norm(estimate.sources - truth)
    assert np.linalg.norm(estimate.std) == pytest.approx(scatter, rel=0.15)


def test_a_measured_noise_floor_gives_its_level(random_problem):
    frfs, responses, frequencies, _ = random_problem(lines=300)
    rng = np.random.default_rng(1)
    floor = ffl.Spectra(0.01 * np.exp(2j * np.pi * rng.random(responses.shape)), frequencies)
    measured, stated = (
        ffl.SPR(frfs, responses, frequencies, noise=n).pinv() for n in (floor, 0.01)
    )
    assert_allclose(measured.std, stated.std)


def test_coherence_gives_the_scatter_of_an_h1_estimate():
    rng = np.random.default_rng(0)
    forces, noise = rng.normal(size=(2, 4000, 50)) + 1j * rng.normal(size=(2, 4000, 50))
    responses = 3j * forces + noise
    cross, auto = np.vecdot(forces, responses), np.vecdot(forces, forces).real
    coherence = np.abs(cross) ** 2 / auto / np.vecdot(responses, responses).real
    frf = ffl.FRF(
        (cross / auto)[:, None, None], np.arange(4000), coherence=coherence[:, None], averages=50
    )
    assert np.linalg.norm(frf.std) == pytest.approx(np.linalg.norm(frf.values - 3j), rel=0.05)


def test_diagnostics_follow_the_singular_values(random_problem):
    diagnostics = ffl.SPR(*random_problem(condition=1e4)[:3]).tikhonov(1e-3).diagnostics
    gains = np.geomspace(1, 1e-8, 5)
    assert_allclose(diagnostics.condition, 1e4)
    assert_allclose(diagnostics.effective_rank, np.sum(gains / (gains + 1e-3)))


def test_summary_names_what_not_to_trust_and_keeps_labels_as_text(random_problem):
    frfs, _, frequencies, truth = random_problem(lines=200, condition=3)
    frfs[:, :, 4] *= 1e-4
    frfs[:50] *= 1e-3
    frf = ffl.FRF(frfs, frequencies, sources=["a", "b", "c", "d", "<i>"])
    responses = ffl.structures.add_noise(ffl.Spectra(truth, frequencies).through(frf), 40)
    estimate = ffl.SPR(frf, responses).tikhonov()
    assert "weak sources   <i>\n" in str(estimate)
    assert "weak bands     10 Hz to 5" in str(estimate)
    assert "&lt;i&gt;" in estimate._repr_html_()


@pytest.mark.parametrize("solver", ["pinv", "tsvd", "tikhonov", "elastic_net"])
def test_drives_of_the_measured_mirror(shared, solver):
    with np.load(shared / "data/mirror/spectra.npz") as data:
        frfs, frequencies = data["frfs_300mV"], data["frequencies"]
        responses, drives = data["responses_300mV"][..., 1], data["drives_300mV"][..., 1]
    sources = getattr(ffl.SPR(frfs, responses, frequencies), solver)().sources
    assert np.linalg.norm(sources - drives) / np.linalg.norm(drives) < 0.2
