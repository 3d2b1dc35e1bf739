"""A small convex quadratic program with lower bounds, by an active-set method."""

import numpy as np

from ..jit import kernel
from .weighted import Array

# Twin sources make the Hessian singular. A pivot is kept above this share of its diagonal entry.
_LEAST_PIVOT = 1e-11


@kernel
def bounded_step(hessian: Array, descent: Array, lower: Array, damping: float) -> Array:
    """Minimize ``yᵀ hessian y / 2 − descentᵀ y`` for ``y ≥ lower``, where ``lower ≤ 0``.

    Only the lower triangle is read, and the diagonal is taken ``1 + damping`` times.
    """
    count = len(descent)
    step, slope, move, free = np.zeros(count), np.zeros(count), np.zeros(count), np.arange(count)
    for i in range(count):
        slope[i] = descent[i]
    held = np.zeros(count)  # nonzero at a bound
    for i in range(count):
        held[i] = lower[i] == 0

    for _ in range(4 * count):
        size = 0
        for i in range(count):
            if not held[i]:
                free[size], move[size] = i, slope[i]
                size += 1
        substitute(cholesky(hessian, free[:size], damping), move)

        share, blocking = 1.0, -1
        for a in range(size):
            room = lower[free[a]] - step[free[a]]
            if share * move[a] < room:
                share, blocking = room / move[a], free[a]
        for a in range(size):
            step[free[a]] = max(step[free[a]] + share * move[a], lower[free[a]])
        if blocking >= 0:
            step[blocking], held[blocking] = lower[blocking], 1
        elif size == count:
            break

        best, released = 0.0, -1
        for i in range(count):
            slope[i] = descent[i] - damping * hessian[i, i] * step[i]
            for j in range(count):
                slope[i] -= hessian[max(i, j), min(i, j)] * step[j]
            if held[i] and slope[i] > best:
                best, released = slope[i], i
        if blocking < 0:
            if released < 0:
                break
            held[released] = 0
    return step


@kernel
def cholesky(matrix: Array, index: Array, damping: float) -> Array:
    """The lower factor of ``matrix[index, index]``, with reciprocals on its diagonal."""
    size = len(index)
    factor = np.zeros((size, size))
    for b in range(size):
        for a in range(b, size):
            total = entry = matrix[index[a], index[b]]
            for t in range(b):
                total -= factor[a, t] * factor[b, t]
            if a == b:
                factor[b, b] = 1 / np.sqrt(max(total + damping * entry, _LEAST_PIVOT * abs(entry)))
            else:
                factor[a, b] = total * factor[b, b]
    return factor


@kernel
def substitute(factor: Array, values: Array) -> None:
    """Solve in place, with a factor from `cholesky`."""
    size = len(factor)
    for a in range(size):
        total = values[a]
        for t in range(a):
            total -= factor[a, t] * values[t]
        values[a] = total * factor[a, a]
    for a in range(size - 1, -1, -1):
        values[a] = total = values[a] * factor[a, a]
        for t in range(a):
            values[t] -= factor[a, t] * total
