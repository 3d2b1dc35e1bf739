"""Following the elastic net down its path, by Newton's method on the variances of the sources.

With μ = λα/2, the term ``2μ‖Fⱼ‖`` is the minimum over γⱼ ≥ 0 of ``‖Fⱼ‖²/γⱼ + μ²γⱼ``. Solving for
F leaves a smooth convex function of γ, with one real unknown for each source however many columns
there are. At its minimum, the pull ``Fⱼ/γⱼ`` on each active source has the length μ, and the pull
``Hⱼᴴ(X − HF)`` on each other source is no longer.
"""

import numpy as np

from ..jit import kernel
from .curvature import curvature, freedom
from .gap import duality_gap
from .quadratic import bounded_step
from .weighted import Array, correlate, fit, inner, times

_STRIDE = 0.3  # the first of the steps in λ that lead to a distant candidate
_ROUGH = 3e-2  # the tolerance on the way there
_STEPS = 200
_NEAR = 1e-6  # from here on, a Newton step that gains nothing has met round-off
STAT = 0


@kernel
def descend(
    matrices: Array,
    columns: Array,
    parameters: Array,
    alpha: float,
    tolerance: float,
    variances: Array,
    reached: float,
    found: Array,
    measures: Array,
) -> float:
    """Solve one group of lines at each of the falling `parameters`.

    It starts from the `variances` that belong to λ = `reached`, updates them, and returns the new
    λ. It fills ``found[candidate, line, column, source]`` and ``measures[candidate]``: the
    residual, the duality gap, and the two terms of `freedom`.
    """
    lines, count, rows = matrices.shape
    work = np.empty((count + columns.shape[1], count + rows), np.complex128)
    shrunk = np.empty((count, count), np.complex128)
    shape = lines, columns.shape[1], count
    sources, pulls, before = _zeros(shape), _zeros(shape), _zeros(shape)
    residuals = _zeros(columns.shape)
    _copy(columns, residuals)
    lengths, trial, lower = np.zeros(count), np.zeros(count), np.zeros(count)
    descent, chosen = np.zeros(count), np.arange(count)
    hessian, weights, size, candidate, stride = np.zeros((0, 0)), np.zeros(0), 0, 0, _STRIDE
    ridge = -1.0

    while candidate < len(parameters):
        wanted = parameters[candidate]
        value = max(wanted, stride * reached)
        threshold, goal = value * alpha / 2, tolerance if value == wanted else _ROUGH
        # With the same ridge, the first step from the last solution is along the path's tangent.
        moved, ridge = ridge != value * (1 - alpha), value * (1 - alpha)
        damping, error, steps = 0.0, np.inf, 0
        for j in range(count):
            trial[j] = variances[j] * (max(reached / value, 1.0) if moved else 1.0)
        while True:
            if moved:
                measures[candidate, 4] += 1
                active, trial_weights = _active(trial, ridge)
                _evaluate(
                    work, matrices, active, trial_weights, trial, ridge, residuals, sources, pulls
                )
                accepted = error == np.inf or error < _NEAR or steps == _STEPS
                accepted = accepted or _gain(variances, trial, before, pulls, threshold) > 0
                damping = damping / 100 if accepted else max(10 * damping, 1e-4)
            if not moved or accepted:
                size, weights, previous = len(active), trial_weights, error
                for j in range(count):
                    variances[j] = trial[j]
                _copy(pulls, before)
                error, total = _choose(pulls, variances, threshold, lengths, chosen)
                done = error <= goal or steps == _STEPS or previous / 2 < error < _NEAR > previous
                total = size if done else total
                hessian = curvature(
                    work, shrunk, matrices, chosen[:total], weights, variances, ridge, pulls
                )
                if done:
                    break
            steps, moved = steps + 1, True
            for a in range(total):
                j = chosen[a]
                descent[a] = lengths[j] * (lengths[j] - threshold)
                lower[a] = -variances[j] * threshold / lengths[j]
            step = bounded_step(hessian, descent[:total], lower, damping)
            for a in range(total):
                j = chosen[a]
                trial[j] = variances[j]
                if steps < _STEPS:
                    trial[j] = (step[a] - lower[a]) * lengths[j] / threshold

        stride = stride**2 if steps <= 1 and value > wanted else _STRIDE
        reached = min(reached, value)
        if value == wanted:
            _copy(sources, found[candidate])
            for entry in residuals.flat:
                measures[candidate, 0] += inner(entry, entry)
            measures[candidate, 1] = duality_gap(
                matrices, columns, sources, residuals, threshold, ridge
            )
            measures[candidate, 2], measures[candidate, 3] = freedom(
                work, shrunk, matrices, active, weights, variances, pulls, hessian
            )
            candidate += 1
    return reached


@kernel
def _active(variances: Array, ridge: float) -> tuple[Array, Array]:
    """The sources that are on, and the roots of their penalties."""
    active, weights, size = np.arange(len(variances)), np.zeros(len(variances)), 0
    for j in range(len(variances)):
        if variances[j] > 0:
            active[size], weights[size] = j, np.sqrt(ridge + 1 / variances[j])
            size += 1
    return active[:size], weights[:size]


@kernel
def _evaluate(
    work: Array,
    matrices: Array,
    active: Array,
    weights: Array,
    variances: Array,
    ridge: float,
    residuals: Array,
    sources: Array,
    pulls: Array,
) -> None:
    """Bring `sources`, `residuals` and `pulls` up to date with the variances."""
    for attempt in range(3):
        fit(work, matrices, active, weights, residuals, sources, attempt > 0)
        correlate(matrices, residuals, pulls)
        imbalance = power = 0.0
        for line in range(len(sources)):
            for column in range(sources.shape[1]):
                for j in active:
                    source, pull = sources[line, column, j], pulls[line, column, j]
                    pulls[line, column, j] = held = times(1 / variances[j], source)
                    difference = pull - held - times(ridge, source)
                    imbalance += inner(difference, difference)
                    power += inner(pull, pull)
        if imbalance <= 1e-20 * power:
            break


@kernel
def _gain(old: Array, new: Array, old_pulls: Array, new_pulls: Array, threshold: float) -> float:
    """The fall in the objective, by an identity that subtracts no large numbers."""
    gain = 0.0
    for j in range(len(old)):
        overlap = 0.0
        for line in range(len(old_pulls)):
            for column in range(old_pulls.shape[1]):
                overlap += inner(old_pulls[line, column, j], new_pulls[line, column, j])
        gain += (new[j] - old[j]) * (overlap - threshold**2)
    return gain


@kernel
def _choose(
    pulls: Array, variances: Array, threshold: float, lengths: Array, chosen: Array
) -> tuple[float, int]:
    """List the active sources and then the few keenest to join, and measure every pull.

    Returns the largest relative error in a pull, and the length of the list.
    """
    error, size = 0.0, 0
    for j in range(len(variances)):
        power = 0.0
        for line in range(len(pulls)):
            for column in range(pulls.shape[1]):
                power += inner(pulls[line, column, j], pulls[line, column, j])
        lengths[j] = np.sqrt(power)
        error = max(error, lengths[j] / threshold - 1)
        if variances[j] > 0:
            error = max(error, 1 - lengths[j] / threshold)
            chosen[size] = j
            size += 1
    total, limit = size, size + 2 + size // 4
    for j in range(len(variances)):
        if variances[j] == 0 and lengths[j] > threshold:
            place = total
            while place > size and lengths[chosen[place - 1]] < lengths[j]:
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place], total = j, min(total + 1, limit)
    return error, total


@kernel
def _zeros(shape: tuple[int, int, int]) -> Array:
    return np.zeros(shape, np.complex128)


@kernel
def _copy(values: Array, target: Array) -> None:
    """``target[:] = values``, which takes seconds to compile."""
    for i in range(values.size):
        target.flat[i] = values.flat[i]


@kernel
def descend_groups(
    matrices: Array,
    columns: Array,
    parameters: Array,
    alpha: float,
    tolerance: float,
    variances: Array,
    reached: Array,
    found: Array,
    measures: Array,
) -> None:
    """`descend` for arrays that have the groups on a first axis."""
    for g in range(len(matrices)):
        reached[g] = descend(
            matrices[g],
            columns[g],
            parameters[g],
            alpha,
            tolerance,
            variances[g],
            reached[g],
            found[g],
            measures[g],
        )
