"""What must hold for every solver with every rule."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import forcefinder_lite as ffl

RULES = [
    *("lcurve", "loo", "kfold", "gcv", "aic", "aicc", "bic", "discrepancy", None),
    ffl.LCurve("distance"),
    ffl.LCurve(x_axis="parameter"),
    ffl.LCurve(pool=5),
    ffl.LeaveOneOut(pool=5),
    ffl.Discrepancy(pool=5),
]
SOLVERS = ["tsvd", "tikhonov", "elastic_net"]
METHODS = [(solver, rule) for solver in SOLVERS for rule in RULES] + [("tikhonov", "evidence")]
SHAPES = [(9, 5), (5, 5), (4, 7)]
scales = st.floats(-12, 12).map(lambda exponent: 10.0**exponent)


def solve(solver, rule, frfs, responses, frequencies, noise=0.01):
    known = noise if rule == "discrepancy" or isinstance(rule, ffl.Discrepancy) else None
    return getattr(ffl.SPR(frfs, responses, frequencies, noise=known), solver)(rule)


@pytest.mark.parametrize(("solver", "rule"), METHODS)
@settings(max_examples=9)
@given(st.sampled_from(SHAPES), scales, scales, st.floats(0, 6.3), st.integers(0, 99))
def test_units_and_phase_only_scale_the_answer(
    random_problem, solver, rule, shape, frf_scale, response_scale, phase, seed
):
    frfs, responses, frequencies, _ = random_problem(*shape, seed=seed)
    factor = response_scale * np.exp(1j * phase)
    plain = solve(solver, rule, frfs, responses, frequencies).sources.values
    scaled = solve(
        solver, rule, frfs * frf_scale, responses * factor, frequencies, 0.01 * response_scale
    )
    assert_allclose(
        scaled.sources.values * frf_scale / factor, plain, atol=1e-7 * np.abs(plain).max()
    )


@pytest.mark.parametrize(("solver", "rule"), METHODS)
@pytest.mark.parametrize("shape", [(12, 8), (8, 8), (7, 10)])
def test_every_rule_tames_an_ill_posed_problem(random_problem, solver, rule, shape):
    frfs, responses, frequencies, truth = random_problem(*shape, lines=21, condition=1e6)
    estimate = solve(solver, rule, frfs, responses, frequencies)
    errors = np.linalg.norm(estimate.sources - truth, axis=1) / np.linalg.norm(truth, axis=1)
    assert np.median(errors) < 3  # plain inversion is at some thousands
    assert estimate.converged.all()


@pytest.mark.parametrize(("solver", "rule"), METHODS)
def test_zero_and_nan_lines_stay_where_they_are(random_problem, solver, rule):
    frfs, responses, frequencies, _ = random_problem(lines=8)
    clean = solve(solver, rule, frfs, responses, frequencies)
    frfs[0], responses[1], frfs[3, 0, 0], responses[6, 2] = 0, 0, np.nan, np.inf
    with pytest.warns(RuntimeWarning, match="at 40 Hz, 70 Hz") as caught:
        estimate = solve(solver, rule, frfs, responses, frequencies)
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(estimate.sources[:2], 0)
    assert np.isnan(estimate.sources[[3, 6]]).all()
    assert list(np.flatnonzero(~estimate.converged)) == [3, 6]
    others = [2, 4, 5, 7]
    assert np.isfinite(estimate.sources[others]).all()
    assert np.isfinite(estimate.std[others]).all()
    if estimate.regularizer.parameter.pool == 1:
        assert_allclose(estimate.sources[others], clean.sources[others])
    assert "40 Hz, 70 Hz" in str(estimate)


@pytest.mark.parametrize("solver", [*SOLVERS, "pinv", "solve"])
@pytest.mark.parametrize("shape", [(3, 2), (1, 1), (2, 3)])
def test_one_line_and_silence(random_problem, solver, shape):
    frfs, responses, frequencies, _ = random_problem(*shape, lines=1)
    for scale in 1, 0:
        estimate = getattr(ffl.SPR(frfs, scale * responses, frequencies), solver)()
        assert np.isfinite(estimate.sources).all()
        assert np.isfinite(estimate.std).all()
        assert "1 line at 10 Hz" in str(estimate)
    assert_array_equal(estimate.sources, 0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("rule", [None, "loo"])
def test_the_parameter_reproduces_the_estimate(random_problem, solver, rule):
    solver = getattr(ffl.SPR(*random_problem()[:3]), solver)
    estimate = solver(rule)
    assert_allclose(solver(estimate.parameter).sources, estimate.sources, atol=1e-7)


def test_a_used_regularizer_keeps_nothing_of_its_problem(random_problem):
    small, large = (ffl.SPR(*random_problem(*shape)[:3]) for shape in [(6, 3), (9, 5)])
    for call in ffl.SPR.pinv, ffl.SPR.tsvd, lambda spr: spr.tikhonov("kfold"):
        assert_array_equal(large.solve(call(small).regularizer).sources, call(large).sources)
