"""Solvers at a given parameter, against NumPy and cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import forcefinder_lite as ffl

SHAPES = [(9, 5), (5, 5), (4, 7), (1, 1), (3, 1), (1, 3)]
DIFFERENCES = np.diff(np.eye(5), axis=0)


def apply(matrices, vectors):
    return (matrices @ vectors[..., None])[..., 0]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("condition", [10, 1e10])
def test_pinv_is_numpys(random_problem, shape, condition):
    frfs, responses, frequencies, _ = random_problem(*shape, condition=condition)
    estimate = ffl.SPR(frfs, responses, frequencies).pinv()
    assert_allclose(
        estimate.sources, apply(np.linalg.pinv(frfs), responses), rtol=1e-13 * condition
    )
    assert (estimate.parameter == min(shape)).all()


def test_pinv_shares_a_repeated_source_evenly(random_problem):
    frfs, responses, frequencies, _ = random_problem(condition=10)
    frfs[::2, :, 1] = frfs[::2, :, 0]
    frfs[1, :, 3] = 0
    estimate = ffl.SPR(frfs, responses, frequencies).pinv()
    assert_allclose(estimate.sources, apply(np.linalg.pinv(frfs, 1e-12), responses), atol=1e-10)
    assert list(estimate.parameter) == [4, 4, 4, 5, 4, 5]


def test_tsvd_by_rank_and_by_condition(random_problem):
    frfs, responses, frequencies, _ = random_problem(condition=1e4)  # a decade between values
    spr = ffl.SPR(frfs, responses, frequencies)
    expected = apply(np.linalg.pinv(frfs, rcond=1 / 300), responses)
    for estimate in spr.tsvd(3), spr.tsvd(condition=300), spr.tsvd(4, condition=300):
        assert_allclose(estimate.sources, expected)
        assert (estimate.parameter == 3).all()
    ranks = np.arange(6)
    expected = apply(np.linalg.pinv(frfs, rcond=3 * 10.0**-ranks), responses)
    assert_allclose(spr.tsvd(ranks).sources, expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_tikhonov_solves_the_normal_equations(random_problem, shape):
    frfs, responses, frequencies, _ = random_problem(*shape)
    values = np.geomspace(1e-5, 10, len(frfs))
    adjoint = frfs.conj().mT
    normal = adjoint @ frfs + values[:, None, None] * np.eye(shape[1])
    estimate = ffl.SPR(frfs, responses, frequencies).tikhonov(values)
    assert_allclose(estimate.sources, apply(np.linalg.solve(normal, adjoint), responses))
    assert_allclose(estimate.inverse(), np.linalg.solve(normal, adjoint))
    assert_allclose(estimate.parameter, values)


@pytest.mark.parametrize("responses", [9, 5, 3])
@pytest.mark.parametrize("penalty", [DIFFERENCES, np.diag([1, 2, 30, 4j, 0]), np.tri(7, 5)])
def test_penalty_acts_on_the_sources(random_problem, responses, penalty):
    frfs, measured, frequencies, _ = random_problem(responses)
    adjoint = frfs.conj().mT
    normal = adjoint @ frfs + 0.01 * penalty.conj().T @ penalty
    estimate = ffl.SPR(frfs, measured, frequencies).tikhonov(0.01, penalty=penalty)
    assert_allclose(estimate.sources, apply(np.linalg.solve(normal, adjoint), measured))


@pytest.mark.parametrize("shape", [(9, 5), (3, 5)])
@pytest.mark.parametrize("penalty", [None, DIFFERENCES])
def test_bound_is_the_constrained_problem(random_problem, shape, penalty):
    frfs, responses, frequencies, _ = random_problem(*shape, lines=3, condition=30)
    bounds = np.array([1e-3, 0.1, 0.3])
    estimate = ffl.SPR(frfs, responses, frequencies).tikhonov(ffl.Bound(bounds), penalty=penalty)
    matrix = np.eye(5) if penalty is None else penalty
    for frf, response, bound, found in zip(
        frfs, responses, bounds, estimate.sources.values, strict=True
    ):
        sources = cp.Variable(5, complex=True)
        limit = cp.norm(matrix @ sources) <= np.sqrt(bound)
        best = cp.Problem(cp.Minimize(cp.norm(response - frf @ sources)), [limit])
        best.solve(solver="CLARABEL")
        assert np.linalg.norm(response - frf @ found) == pytest.approx(best.value, abs=1e-6)
        assert np.linalg.norm(matrix @ found) ** 2 <= bound * (1 + 1e-9)


def test_bounds_at_the_extremes(random_problem):
    spr = ffl.SPR(*random_problem()[:3])
    for solver in spr.tikhonov, spr.tsvd:
        assert_allclose(solver(ffl.Bound(1e12)).sources, spr.pinv().sources)
        assert_allclose(solver(ffl.Bound(0)).sources, 0, atol=1e-20)


def test_tsvd_keeps_the_largest_rank_within_a_bound(random_problem):
    spr = ffl.SPR(*random_problem()[:3])
    norms = [np.linalg.norm(spr.tsvd(rank).sources, axis=1) ** 2 for rank in range(1, 6)]
    assert_allclose(spr.tsvd(ffl.Bound(3)).parameter, np.sum(np.array(norms) <= 3, axis=0))


def test_load_cases_share_one_operator(random_problem):
    frfs, responses, frequencies, _ = random_problem()
    cases = np.stack([responses, responses[::-1]], axis=2)
    estimate = ffl.SPR(frfs, ffl.Spectra(cases, frequencies)).tikhonov("gcv")
    for case in range(2):
        alone = ffl.SPR(frfs, cases[..., case], frequencies).tikhonov(estimate.parameter)
        assert_allclose(estimate.sources[..., case], alone.sources)
    assert estimate.std.shape == (6, 5, 2)
    assert estimate.covariance().shape == (6, 2, 5, 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda spr: spr.tikhonov(-1), "not negative, got -1"),
        (lambda spr: spr.tikhonov(np.nan), "NaN"),
        (lambda spr: spr.tikhonov([1, 2]), "6 lines; got 2"),
        (lambda spr: spr.tikhonov(1j), "real number"),
        (lambda spr: spr.tikhonov("lcurv"), "Unknown rule 'lcurv'.*'lcurve'"),
        (lambda spr: spr.tikhonov(1, penalty=np.eye(4)), "5 sources"),
        (lambda spr: spr.tikhonov("discrepancy"), "needs the noise"),
        (lambda spr: spr.tikhonov(ffl.KFold(10)), "2 to 9 folds, got 10"),
        (lambda spr: spr.tikhonov(ffl.GCV(pool=0)), "pool"),
        (lambda spr: spr.tikhonov(ffl.LCurve("knee")), "'curvature'"),
        (lambda spr: spr.tsvd(6), "at most 5, got 6"),
        (lambda spr: spr.tsvd(1e-3), "condition="),
        (lambda spr: spr.tsvd(condition=1e-3), "at least 1"),
        (lambda spr: spr.tsvd("evidence"), "Tikhonov"),
        (lambda spr: spr.elastic_net("evidence"), "Tikhonov"),
    ],
)
def test_bad_options_are_explained(random_problem, call, message):
    with pytest.raises(ValueError, match=message):
        call(ffl.SPR(*random_problem()[:3]))


def test_a_campaign_shares_one_svd(random_problem, monkeypatch):
    frfs, responses, frequencies, _ = random_problem(lines=40)
    frf = ffl.FRF(frfs, frequencies, [f"{node}Z+" for node in range(9)])
    options = {"validation": ["3Z+"], "response_weights": {"1Z+": 5}}
    points = [
        ffl.Spectra(np.roll(responses, k, axis=0), frequencies, frf.responses) for k in (1, 2)
    ]
    calls = ffl.SPR.pinv, ffl.SPR.tikhonov, ffl.SPR.tsvd, lambda spr: spr.tikhonov("loo")
    expected = [call(ffl.SPR(frf, points[1], **options)).sources for call in calls]

    spr = ffl.SPR(frf, responses, **options).with_responses(points[0])
    monkeypatch.delattr(np.linalg, "svd")
    monkeypatch.delattr(np.linalg, "qr")
    other = spr.with_responses(points[1].select(range(8, -1, -1)))
    assert_allclose([call(other).sources for call in calls], expected, atol=1e-9)
