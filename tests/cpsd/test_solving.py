"""Every solver and rule on CPSDs, against the same solver on the frames that they came from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import forcefinder_lite as ffl
from forcefinder_lite.regularization import PseudoInverse

RULES = ["lcurve", "loo", ffl.KFold(2), "gcv", "aic", "aicc", "bic", None]
METHODS = [
    PseudoInverse(),
    ffl.Tikhonov("evidence"),
    *(solver(rule) for solver in (ffl.TSVD, ffl.Tikhonov, ffl.ElasticNet) for rule in RULES),
]
SHAPES = [(7, 3), (4, 4), (4, 6)]


def record(sensors, sources, frames, band=(200, 900, 8), snr_db=25, seed=0):
    """FRFs, and the forces and noisy responses of some frames."""
    frf = ffl.structures.simulate(
        sensors=sensors, sources=sources, frequencies=np.linspace(*band), seed=seed
    ).frf
    forces = np.random.default_rng(seed).normal(size=(band[2], sources, frames, 2)) @ [1, 1j]
    forces = ffl.Spectra(forces * np.geomspace(1, 0.2, sources)[:, None], frf.frequencies)
    return frf, forces.values, ffl.structures.add_noise(forces.through(frf), snr_db).values


def averaged(frames):
    return frames @ frames.conj().mT / frames.shape[2]


def assert_close(found, expected, tolerance):
    assert np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("frames", [2, 12], ids=["deficient", "full"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", METHODS)
def test_a_cpsd_gives_the_average_of_its_frames(method, shape, frames):
    frf, _, responses = record(*shape, frames)
    cpsd = ffl.CPSD(averaged(responses), frf.frequencies, averages=frames)
    found = ffl.SPR(frf, cpsd).solve(method).sources
    cases = ffl.SPR(frf, ffl.Spectra(responses, frf.frequencies)).solve(method).sources
    assert_close(found.values, averaged(cases.values), 1e-3)
    assert (found.dofs, found.averages) == (frf.sources, frames)
    assert (found.values == found.values.conj().mT).all()
    assert np.linalg.eigvalsh(found.values).min() >= -1e-13 * np.abs(found.values).max()


@pytest.mark.parametrize("shape", SHAPES)
def test_closed_forms(shape):
    frf, _, responses = record(*shape, 9)
    spr = ffl.SPR(frf, ffl.CPSD(averaged(responses), frf.frequencies))
    h = frf.values
    ridge = np.linalg.solve(h.conj().mT @ h + 0.01 * np.eye(shape[1]), h.conj().mT)
    assert_close(spr.tikhonov(0.01).sources.values, averaged(ridge @ responses), 1e-10)
    assert_close(spr.pinv().sources.values, averaged(np.linalg.pinv(h) @ responses), 1e-10)


@pytest.mark.parametrize("solver", [ffl.TSVD, ffl.Tikhonov, ffl.ElasticNet])
def test_the_discrepancy_principle_reads_a_noise_cpsd(solver):
    frf, _, responses = record(7, 3, 12)
    noise = 0.3 * np.abs(responses).mean()
    off = ffl.CPSD.from_autospectra(np.full((8, 7), noise**2), frf.frequencies)
    cpsd = ffl.CPSD(averaged(responses), frf.frequencies, averages=12)
    found = ffl.SPR(frf, cpsd, noise=off).solve(solver(ffl.Discrepancy())).sources
    cases = ffl.SPR(frf, ffl.Spectra(responses, frf.frequencies), noise=noise)
    assert_close(
        found.values, averaged(cases.solve(solver(ffl.Discrepancy())).sources.values), 1e-3
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "method", [PseudoInverse(), ffl.TSVD(), ffl.Tikhonov(), ffl.ElasticNet(), None]
)
def test_zero_and_missing_lines(method, shape):
    frf, _, responses = record(*shape, 12)
    values = averaged(responses)
    values[2], values[5, 0, 1] = 0, np.nan
    with pytest.warns(RuntimeWarning, match="NaN or infinity at 700 Hz"):
        estimate = ffl.SPR(frf, ffl.CPSD(values, frf.frequencies)).solve(method)
    assert not estimate.sources.values[2].any()
    for result in estimate.sources, estimate.std, estimate.predict():
        assert np.isnan(result.values[5]).all()
        assert np.isfinite(np.delete(result.values, 5, axis=0)).all()
    assert "CPSD" in repr(estimate)


@pytest.mark.parametrize("frames", [2, 12], ids=["deficient", "full"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_does_not_depend_on_the_unit_of_any_channel(shape, frames):
    frf, _, responses = record(*shape, frames, band=(200, 900, 40))
    rows, columns = np.geomspace(1e-9, 1e6, shape[0])[:, None], np.geomspace(1e4, 1e-4, shape[1])

    def solve(matrices, frames):
        return ffl.SPR(matrices, ffl.CPSD(averaged(frames), frf.frequencies)).solve().sources.values

    scaled = solve(frf.values * rows * columns, responses * rows) * np.outer(columns, columns)
    assert_close(scaled, solve(frf.values, responses), 1e-4)


@pytest.mark.parametrize("shape", [(12, 6), (6, 6), (5, 8)])
def test_the_default_has_unbiased_autospectra_and_honest_error_bars(shape):
    frf, forces, responses = record(*shape, 50, band=(10, 1000, 200), snr_db=20)
    spr = ffl.SPR(frf, ffl.CPSD(averaged(responses), frf.frequencies, averages=50))
    truth, estimate = ffl.CPSD(averaged(forces), frf.frequencies), spr.solve()
    errors = 10 * np.log10(estimate.sources.autospectra / truth.autospectra)
    mean_alone = spr.responses.through(estimate.inverse())
    without = 10 * np.log10(mean_alone.autospectra / truth.autospectra)
    for name, x in {"solve": errors, "mean alone": without}.items():
        print(f"{shape} {name}: bias {x.mean():.1f} dB, rms {np.sqrt(np.mean(x**2)):.1f} dB")
    assert abs(errors.mean()) < 1
    assert np.linalg.norm(errors) < np.linalg.norm(without) / 2
    assert (np.abs(estimate.sources.values - truth.values) < 2 * estimate.std.values).mean() > 0.93


def test_error_bars_match_the_scatter_of_the_pseudo_inverse():
    frf, forces, responses = record(12, 3, 50, band=(500, 900, 300))
    estimate = ffl.SPR(frf, ffl.CPSD(averaged(responses), frf.frequencies, averages=50)).pinv()
    scores = np.abs(estimate.sources.values - averaged(forces)) / estimate.std.values
    assert 0.85 < np.sqrt(np.mean(scores**2)) < 1.15
    assert_allclose(
        estimate.std.select(["2Z-", "1Z+"]).values, estimate.std.values[:, 1::-1, 1::-1]
    )


def test_error_bars_convert_like_the_values():
    frf, _, responses = record(7, 3, 12)
    std = ffl.SPR(frf, ffl.CPSD(averaged(responses), frf.frequencies)).pinv().predict_std()
    omega = 2 * np.pi * frf.frequencies[:, None, None]
    assert_allclose(std.as_motion("velocity").values, std.values / omega**2)


def test_held_out_channels_do_not_touch_the_fit():
    frf, _, responses = record(7, 3, 12)
    cpsd = ffl.CPSD(averaged(responses), frf.frequencies, frf.responses)
    estimate = ffl.SPR(frf, cpsd.select(range(6, -1, -1)), validation=["107Z+"]).tikhonov()
    assert_close(
        estimate.sources.values, ffl.SPR(frf, cpsd.select(range(6))).tikhonov().sources.values, 1e-8
    )
    assert estimate.validation_error["107Z+"] < 0.15
