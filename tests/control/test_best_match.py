import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import forcefinder_lite as ffl
from forcefinder_lite.control import best_match, match_trace, multipliers


def rms(result):
    return np.array([*result.drive_rms.values()])


def oracle(frf, spec, max_rms, limits):
    """The drive CPSDs, from one cone program over all lines."""
    widths, count = np.gradient(frf.frequencies), spec.shape[1]
    roots = [cp.Variable((frf.shape[2], count), complex=True) for _ in widths]
    misfit, constraints = 0, []
    for line, root in enumerate(roots):
        matrix, goal = frf.values[line], np.linalg.cholesky(spec.values[line])
        weights = np.diag(spec.autospectra[line] ** -0.5)
        misfit += widths[line] * cp.sum_squares(weights @ (goal - matrix[:count] @ root))
        constraints += [cp.norm(matrix[k] @ root) <= limits[k][line] ** 0.5 for k in limits]
    whole = cp.hstack([width**0.5 * root for width, root in zip(widths, roots, strict=True)])
    constraints += [cp.norm(whole[j]) <= limit for j, limit in enumerate(max_rms)]
    cp.Problem(cp.Minimize(misfit), constraints).solve(solver="CLARABEL")
    return np.array([root.value @ root.value.conj().T for root in roots])


@pytest.mark.parametrize("shape", [(5, 3), (3, 3), (2, 3)])
def test_it_matches_the_cone_program(rig, shape):
    frf, spec = rig(*shape, spare=1)
    free = best_match(frf, spec)
    max_rms = rms(free) * [0.3, 0.5, 0.4]
    limits = {k: free.responses.autospectra[:, k] * [0.01, 0.1, 5, 0.2] for k in (0, shape[0])}
    result = best_match(frf, spec, max_rms=max_rms, limits=limits)
    expected = oracle(frf, spec, max_rms, limits)
    assert_allclose(result.drives.values, expected, atol=1e-3 * np.abs(expected).max())
    assert result.solved.all()


@pytest.mark.parametrize("shape", [(5, 3), (2, 3)])
def test_limits_that_are_not_reached_leave_weighted_least_squares(rig, shape):
    frf, spec = rig(*shape, condition=1e4)
    expected = ffl.SPR(frf, spec, response_weights=spec.autospectra**-0.5).pinv().sources
    found = best_match(frf, spec, max_rms=1e9, limits={"1Z+": 1e9}).drives
    assert_allclose(found.values, expected.values, rtol=1e-8)


def test_only_what_a_limit_touches_is_given_up():
    lines = np.arange(1.0, 10)
    frf = ffl.FRF(np.tile(np.eye(3), (9, 1, 1)), lines, list("abc"), list("xyz"))
    spec = ffl.CPSD.from_autospectra(np.ones((9, 3)), lines, list("abc"), coherence=0.5)
    result = best_match(frf, spec, max_rms={"x": 1.5}, limits={"b": [(3, 0.1), (4, 0.1)]})
    expected = np.tile([0.25, 1, 1], (9, 1))
    expected[2:4, 1] = 0.1
    assert_allclose(result.responses.autospectra, expected, rtol=1e-6)


def test_a_spare_shaker_makes_a_notch_free(rig):
    frf, spec = rig(2, 3, spare=1)
    result = best_match(frf, spec, limits={"3Z+": 1e-4})
    assert_allclose(result.error.channels, 0, atol=1e-2)
    assert (result.responses["3Z+"] <= 1e-4).all()


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 6), st.integers(0, 99))
def test_limits_hold_and_levels_do_not_matter(rig, responses, drives, decades, seed):
    frf, spec = rig(responses, drives, spare=2, condition=10**decades, seed=seed)
    rng, free = np.random.default_rng(seed), best_match(frf, spec)
    max_rms = rms(free) * 10 ** rng.uniform(-3, 0.3, drives)
    most = free.responses.autospectra[:, -3:] * 10 ** rng.uniform(-4, 0.5, (4, 3))

    def solve(level):
        limits = ffl.CPSD.from_autospectra(most * level, frf.frequencies, frf.responses[-3:])
        scaled = spec.replace(values=spec.values * level)
        return best_match(frf, scaled, max_rms=max_rms * level**0.5, limits=limits)

    result = solve(1)
    assert result.solved.all()
    assert (rms(result) <= max_rms).all()
    assert (result.responses.autospectra[:, -3:] <= most * (1 + 1e-8)).all()
    assert_allclose(solve(1e-10).error.channels, result.error.channels, atol=1e-3)


def test_silent_and_missing_lines(rig):
    frf, spec = rig(3, 2, spare=1)
    matrices, values = frf.values.copy(), spec.values.copy()
    matrices[0, 3], matrices[1], values[2] = np.nan, 0, 0
    frf, spec = ffl.FRF(matrices, frf.frequencies, frf.responses), spec.replace(values=values)
    with pytest.warns(RuntimeWarning, match="NaN or infinity at 10 Hz"):
        result = best_match(frf, spec, max_rms=0.1, limits={"4Z+": 1})
    assert result.status.tolist() == ["missing", "solved", "solved", "solved"]
    assert not result.drives.values[1:3].any()
    assert_allclose(rms(result), 0.1, rtol=1e-6)


def test_a_search_that_stops_short_is_reported_and_still_safe(rig, monkeypatch):
    monkeypatch.setattr(multipliers, "_STEPS", 0)
    with pytest.warns(RuntimeWarning, match="did not find the optimum"):
        result = best_match(*rig(3, 2), max_rms=0.1)
    assert not result.solved.any()
    assert (rms(result) <= 0.1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rms": 0}, "must be positive"),
        ({"max_rms": [1, 2, 3]}, "each of the 2 drives"),
        ({"limits": {"9Z+": 1}}, "Found no '9Z"),
        ({"limits": {"1Z+": [1, 0, 1, 1]}}, "not at 20 Hz"),
        ({"limits": {"1Z+": [1, 1]}}, "each of the 4 lines"),
    ],
)
def test_bad_limits_are_refused(rig, options, message):
    with pytest.raises(ValueError, match=message):
        best_match(*rig(3, 2), **options)


def test_matching_the_trace_only_scales_each_line(rig):
    frf, spec = rig(5, 2, spare=1)
    drives = ffl.SPR(frf, spec).tikhonov(1).sources
    result = match_trace(frf, spec, drives)
    wanted = spec.autospectra.sum(axis=1)
    assert_allclose(result.responses.autospectra[:, :5].sum(axis=1), wanted)
    gains = wanted / drives.through(frf).autospectra[:, :5].sum(axis=1)
    assert_allclose(result.drives.values, drives.values * gains[:, None, None])


def test_silent_drives_cannot_match_a_trace(rig):
    frf, spec = rig(2, 2)
    drives = ffl.CPSD.from_autospectra([[1, 1], [0, 0], [1, 1], [np.nan, 1]], frf.frequencies)
    with pytest.warns(RuntimeWarning, match="meet the specification at 20 Hz"):
        result = match_trace(frf, spec, drives)
    assert result.status.tolist() == ["solved", "infeasible", "solved", "missing"]
