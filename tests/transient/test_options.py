from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

import forcefinder_lite as ffl

RULES = ["lcurve", "loo", "kfold", "gcv", "aic", "aicc", "bic", ffl.Discrepancy()]


@pytest.fixture(scope="module")
def case(fir, burst):
    return fir(burst()).noisy(30)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("solver", [ffl.TSVD, ffl.Tikhonov, ffl.ElasticNet])
def test_every_solver_takes_every_rule(case, solver, rule):
    assert case.error(case.spr(noise=0.06).solve(solver(rule))) < 0.06


@pytest.mark.parametrize("regularizer", [None, ffl.TSVD(), ffl.ElasticNet(), ffl.Tikhonov(1e-3)])
def test_every_solver_works_in_frames(case, regularizer):
    estimate = case.spr(frame=0.4).solve(regularizer)
    assert case.error(estimate) < 0.05
    assert "1500 samples at 1000 Hz" in repr(estimate)


def test_a_given_lambda_is_ridge_regression_in_time(fir, burst):
    case = fir(burst(400, 1), responses=2, taps=10).noisy(20)
    taps = np.fft.irfft(case.frf.values[:, :, 0], axis=0)[:10]
    matrix = np.vstack([sum(x * np.eye(400, k=-lag) for lag, x in enumerate(h)) for h in taps.T])
    exact = np.linalg.solve(
        matrix.T @ matrix + 2 * np.eye(400), matrix.T @ case.record[:].T.ravel()
    )
    found = case.spr().tikhonov(2.0).sources.values[:, 0]
    np.testing.assert_allclose(found[50:-50], exact[50:-50], atol=1e-5)


@pytest.mark.parametrize("size", [256, 100])
def test_a_parameter_for_each_frf_line(fir, burst, size):
    case = fir(burst(6000), size=size, taps=40)
    estimate = case.spr().tikhonov(np.where(case.frf.frequencies < 250, 0, 1e9))
    lines, (found, true) = welch(
        np.array([estimate.sources[:, 0], case.forces[:, 0]]), 1000, detrend=False
    )
    np.testing.assert_allclose(found[lines < 200], true[lines < 200], rtol=0.01)
    assert found[lines > 300].max() < 1e-4 * true.mean()
    again = case.spr().tikhonov(estimate.parameter)
    np.testing.assert_allclose(again.sources.values, estimate.sources.values)


def test_a_bound_limits_the_spectral_density(fir):
    case = fir(np.random.default_rng(0).normal(size=(20_000, 2)))
    found = case.spr().tikhonov(ffl.Bound(1e-3)).sources.values
    assert welch(found, 1000, axis=0)[1].sum(axis=1).mean() == pytest.approx(1e-3, rel=0.05)


def test_a_lasso_lambda_shrinks_the_root_of_the_density():
    values = np.random.default_rng(0).normal(size=(50_000, 2)) * [1, 0.1]
    frf = ffl.FRF(np.tile(np.eye(2), (129, 1, 1)), np.fft.rfftfreq(256, 1 / 2))
    # At 2 Hz the densities are 1 and 0.01, and the lasso takes λ/2 off their roots.
    found = ffl.SPR(frf, ffl.TimeHistory(values, 2)).elastic_net(0.5).sources.values
    np.testing.assert_allclose(found.std(axis=0), [0.75, 0], atol=0.01)


def test_noise_as_numbers_or_as_a_record(case):
    quiet = ffl.TimeHistory(np.random.default_rng(0).normal(0, 0.3, (20_000, 5)), 1000)
    given = [case.spr(noise=x).tikhonov(ffl.Discrepancy()) for x in (0.3, quiet)]
    direct = case.spr().tikhonov(ffl.Discrepancy(0.3))
    np.testing.assert_allclose(given[0].parameter, direct.parameter)
    assert np.median(given[1].parameter / direct.parameter) == pytest.approx(1, abs=0.05)


# The iterations of Bayes let round-off grow from pass to pass, though to far below its error.
@pytest.mark.parametrize(
    ("regularizer", "tolerance"), [(ffl.Tikhonov(), 1e-6), (ffl.TSVD(1), 1e-6), (None, 1e-2)]
)
def test_units_only_scale_the_answer(plate, regularizer, tolerance):
    case = plate(np.ones(1500), np.arange(0, 513, 2)).noisy(40)
    scaled = ffl.SPR(case.frf.scaled(1e-9), replace(case.record, values=case.record[:] * 1e5))
    expected, found = (x.solve(regularizer).sources.values for x in (case.spr(), scaled))
    np.testing.assert_allclose(found / 1e14, expected, atol=tolerance)


def test_threads_change_nothing(fir, burst):
    spr = fir(burst(80_000)).noisy(20).spr()
    with ffl.settings(threads=1):
        expected = spr.tikhonov().sources.values
    with ffl.settings(threads=3):
        np.testing.assert_array_equal(spr.tikhonov().sources.values, expected)


@pytest.mark.parametrize("regularizer", [ffl.Tikhonov(), ffl.Tikhonov(0)])
def test_held_out_channels_are_scored_and_not_used(case, regularizer):
    negated = replace(case.record, values=case.record[:] * [1, -1, 1, 1, 1])
    right, wrong = (
        ffl.SPR(case.frf, x, validation=["102Z+"]).solve(regularizer)
        for x in (case.record, negated)
    )
    np.testing.assert_array_equal(right.sources.values, wrong.sources.values)
    assert right.validation_error["102Z+"] < 0.06
    assert wrong.validation_error["102Z+"] == pytest.approx(2, abs=0.01)


def test_channels_in_any_order_and_direction(case):
    shuffled = case.record.select(["104Z-", "101Z+", "105Z+"])
    expected = ffl.SPR(case.frf, case.record.select([0, 3, 4])).tikhonov()
    estimate = ffl.SPR(case.frf, shuffled).tikhonov()
    np.testing.assert_allclose(estimate.sources.values, expected.sources.values)
    assert estimate.predict().shape == estimate.predict_std().shape == (1500, 5)


@pytest.mark.parametrize("per_line", [False, True])
def test_transforms_and_weights(fir, burst, per_line):
    pattern, level = np.array([[1.0, -2.0]]), burst(sources=1)
    case = fir(level @ pattern, size=101, taps=50)
    transform = np.tile(pattern, (51, 1, 1)) if per_line else pattern
    weights = np.linspace([1, 1, 1, 1, 1], [1, 2, 3, 4, 5], 51)
    estimate = case.spr(source_transform=transform, response_weights=weights).tikhonov()
    assert case.error(estimate) < 1e-5
    np.testing.assert_allclose(estimate.transformed_sources.values, level, atol=1e-4)
    assert estimate.transformed_std.shape == level.shape


def test_nan_lines_of_the_frfs_are_bridged_with_a_warning(plate):
    case = plate(np.hanning(2000) ** 2)
    values = case.frf.values.copy()
    values[[0, 200], 1] = np.nan
    with pytest.warns(RuntimeWarning, match="0 Hz, 200 Hz"):
        estimate = ffl.SPR(replace(case.frf, values=values), case.record).pinv()
    assert case.error(estimate) < 1e-3
    assert "200 Hz" in repr(estimate)


@pytest.mark.filterwarnings("ignore:The solver did not converge")
@pytest.mark.parametrize("samples", [1, 2, 7, 40])
@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("regularizer", [ffl.Tikhonov(0), ffl.Tikhonov(), None])
def test_short_and_silent_records(case, samples, level, regularizer):
    record = ffl.TimeHistory(level * case.record[500 : 500 + samples].astype(np.float32), 1000)
    estimate = ffl.SPR(case.frf, record).solve(regularizer)
    assert estimate.sources.shape == estimate.std.shape == (samples, 2)
    assert estimate.sources.values.any() == bool(level)
    assert f"{samples} samples" in repr(estimate)


def test_saving_keeps_everything(case, tmp_path):
    estimate = case.spr(frame=0.5).tikhonov("gcv")
    ffl.save(tmp_path / "estimate.ffl", estimate)
    loaded = ffl.load(tmp_path / "estimate.ffl")
    np.testing.assert_array_equal(loaded.std.values, estimate.std.values)
    assert repr(loaded) == repr(estimate)


def test_mistakes_are_named(case):
    with pytest.raises(ValueError, match="Give frame in seconds"):
        case.spr(frame=256).solve()
    with pytest.raises(ValueError, match="each of the 129 lines"):
        case.spr().tikhonov(np.ones(7))
    with pytest.raises(ValueError, match=r"two or more lines from 0 to 0\.0005 Hz"):
        ffl.SPR(case.frf, replace(case.record, sample_rate=1e-3)).pinv()
