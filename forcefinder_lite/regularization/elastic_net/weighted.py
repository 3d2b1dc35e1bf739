"""The weighted ridge problem inside the elastic net, and its derivatives in the weights.

For variances γ ≥ 0, minimize ``‖X − HF‖² + Σ (ridge + 1/γⱼ) ‖Fⱼ‖²``. A source with γ = 0 is off.
The lines of a group share their variances. Arrays are transposed, for the inner loops:

matrices : [line, source, row], each the transpose of an upper triangle
residuals : [line, column, row]
sources, pulls : [line, column, source]

It is solved by Gram-Schmidt on ``[diag(weights); H]``, because the normal equations would square
the condition number. Each row of `work` is a column of that stack. Its weights lie in reverse
order, so that its nonzero entries are one unbroken stretch.
"""

import numpy as np

from ..jit import kernel

Array = np.ndarray


@kernel
def stack(work: Array, matrix: Array, chosen: Array, weights: Array, first: int) -> None:
    """Load the `chosen` sources from `first` on. The active ones lead, and have `weights`."""
    size = len(weights)
    for i in range(first, len(chosen)):
        for t in range(size):
            work[i, t] = weights[i] if t == size - 1 - i else 0.0
        for t in range(matrix.shape[1]):
            work[i, size + t] = matrix[chosen[i], t]


@kernel
def orthogonalize(work: Array, active: Array, rows: int, first: int, last: int) -> None:
    """Make the active vectors orthonormal and clear them from the rest, from `first` to `last`."""
    size = len(active)
    for i in range(size):
        # Unsigned indices cannot count from the end, which lets the loops vectorize.
        start, stop = np.uint64(size - 1 - i), np.uint64(size + min(rows, active[i] + 1))
        if i >= first:
            power = 0.0
            for t in range(start, stop):
                power += inner(work[i, t], work[i, t])
            scale = 1 / np.sqrt(power)
            for t in range(start, stop):
                work[i, t] = times(scale, work[i, t])
        for j in range(max(i + 1, first), last):
            overlap = 0j
            for t in range(start, stop):
                overlap += work[i, t].conjugate() * work[j, t]
            for t in range(start, stop):
                work[j, t] -= overlap * work[i, t]


@kernel
def fit(
    work: Array,
    matrices: Array,
    active: Array,
    weights: Array,
    residuals: Array,
    sources: Array,
    factored: bool,
) -> None:
    """Move `sources` and `residuals` to the minimum. Once `factored`, it refines them.

    The residuals are updated, never recomputed, so they keep their digits however small they get.
    """
    lines, columns, rows = residuals.shape
    size = len(active)
    for line in range(lines):
        first = size if factored and lines == 1 else 0
        stack(work, matrices[line], active, weights, first)
        for column in range(columns):
            for t in range(rows):
                work[size + column, size + t] = residuals[line, column, t]
            a = 0
            for j in range(sources.shape[2]):
                source = sources[line, column, j]
                if a < size and active[a] == j:
                    work[size + column, size - 1 - a] = times(-weights[a], source)
                    a += 1
                elif source != 0:
                    sources[line, column, j] = 0
                    for t in range(rows):
                        work[size + column, size + t] += matrices[line, j, t] * source
        orthogonalize(work, active, rows, first, size + columns)
        for column in range(columns):
            for t in range(rows):
                residuals[line, column, t] = work[size + column, size + t]
            for a in range(size):
                source = times(-1 / weights[a], work[size + column, size - 1 - a])
                sources[line, column, active[a]] = source


@kernel
def correlate(matrices: Array, residuals: Array, pulls: Array) -> None:
    """``pulls = Hᴴ residuals``: how hard the misfit pulls on each source."""
    lines, columns, rows = residuals.shape
    for line in range(lines):
        for column in range(columns):
            for j in range(pulls.shape[2]):
                total = 0j
                for t in range(min(rows, j + 1)):
                    total += matrices[line, j, t].conjugate() * residuals[line, column, t]
                pulls[line, column, j] = total


@kernel
def shrinkage(work: Array, size: int, shrunk: Array) -> None:
    """``shrunk = W (HᴴH + W²)⁻¹ W`` on the active sources, for ``W = diag(weights)``."""
    for a in range(size):
        for b in range(a + 1):
            total = 0j
            for i in range(a, size):
                total += work[i, size - 1 - a] * work[i, size - 1 - b].conjugate()
            shrunk[a, b], shrunk[b, a] = total, total.conjugate()


@kernel
def inner(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@kernel
def times(scale: float, value: complex) -> complex:
    """Half the work of ``scale * value``, which would first make the scale complex."""
    return complex(scale * value.real, scale * value.imag)
