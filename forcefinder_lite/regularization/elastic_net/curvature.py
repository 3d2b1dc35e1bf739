"""How the pulls on the sources answer to their variances, and the degrees of freedom from that."""

import numpy as np

from ..jit import kernel
from .quadratic import cholesky, substitute
from .weighted import Array, inner, orthogonalize, shrinkage, stack


@kernel
def curvature(
    work: Array,
    shrunk: Array,
    matrices: Array,
    chosen: Array,
    weights: Array,
    variances: Array,
    ridge: float,
    pulls: Array,
) -> Array:
    """[chosen, chosen], lower triangle: half the Hessian of the ridge minimum in the variances.

    It is ``Re(conj(pulls) pullsᵀ ∘ ((HᴴH + ridge)⁻¹ + diag(variances))⁻¹)``, summed over lines.
    `work` comes from `fit`, and `shrunk` is left for `freedom`.
    """
    lines, _, rows = matrices.shape
    size, count = len(weights), len(chosen)
    hessian, scales = np.zeros((count, count)), np.zeros(size)
    for a in range(size):
        scales[a] = 1 / (variances[chosen[a]] * weights[a])
    for line in range(lines):
        first = size if lines == 1 else 0
        stack(work, matrices[line], chosen, weights, first)
        orthogonalize(work, chosen[:size], rows, first, count)
        shrinkage(work, size, shrunk)
        for a in range(count):
            for b in range(a + 1):
                if a < size:
                    entry = -scales[a] * scales[b] * shrunk[a, b]
                elif b < size:
                    entry = -scales[b] * work[a, size - 1 - b].conjugate()
                else:
                    entry = 0j
                    for t in range(size + rows):
                        entry += work[a, t].conjugate() * work[b, t]
                if a == b:
                    entry += 1 / variances[chosen[a]] if a < size else ridge
                hessian[a, b] += _between(pulls, line, chosen[a], entry, chosen[b])
    return hessian


@kernel
def freedom(
    work: Array,
    shrunk: Array,
    matrices: Array,
    active: Array,
    weights: Array,
    variances: Array,
    pulls: Array,
    hessian: Array,
) -> tuple[float, float]:
    """Two corrections to the number of active sources, which make it the divergence of the fit.

    The first is what shrinkage takes from each column, summed over the lines. The second counts
    the real numbers that come back, because the variances follow the data too.
    """
    lines, _, rows = matrices.shape
    size = len(active)
    lost, response, scales = 0.0, np.zeros((size, size)), np.zeros(size)
    for a in range(size):
        scales[a] = 1 / (variances[active[a]] * weights[a])
    for line in range(lines):
        if lines > 1:
            stack(work, matrices[line], active, weights, np.int64(0))
            orthogonalize(work, active, rows, np.int64(0), size)
            shrinkage(work, size, shrunk)
        for a in range(size):
            lost += shrunk[a, a].real
            for b in range(a + 1):
                entry = shrunk[a, b]
                for t in range(size):
                    entry -= shrunk[a, t] * shrunk[b, t].conjugate()
                share = scales[a] * scales[b] * _between(pulls, line, active[a], entry, active[b])
                response[a, b] += share
                response[b, a] = response[a, b]

    # The trace of hessian⁻¹ response.
    factor, regained = cholesky(hessian, np.arange(size), 0.0), 0.0
    for a in range(size):
        substitute(factor, response[a])
        regained += response[a, a]
    return lost, regained


@kernel
def _between(pulls: Array, line: int, i: int, entry: complex, j: int) -> float:
    total = 0.0
    for column in range(pulls.shape[1]):
        total += inner(pulls[line, column, i], entry * pulls[line, column, j])
    return total
