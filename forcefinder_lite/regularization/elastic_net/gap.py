"""The certificate: how far the objective can be above its minimum."""

import numpy as np

from ..jit import kernel
from .weighted import Array, correlate, inner


@kernel
def duality_gap(
    matrices: Array, columns: Array, sources: Array, duals: Array, threshold: float, ridge: float
) -> float:
    """The primal less the dual objective, which bounds the excess whatever `duals` holds.

    The objective is ``‖X − HF‖² + Σ (2 threshold ‖Fⱼ‖ + ridge ‖Fⱼ‖²)``. The gap is summed from
    terms that are each at least zero, so that it does not drown in the objective's round-off.
    """
    lines, count, rows = matrices.shape
    pulls = np.empty(sources.shape, np.complex128)
    correlate(matrices, duals, pulls)

    penalty = alignment = conjugate = strongest = 0.0
    for j in range(count):
        power = pull = 0.0
        for line in range(lines):
            for column in range(columns.shape[1]):
                power += inner(sources[line, column, j], sources[line, column, j])
                pull += inner(pulls[line, column, j], pulls[line, column, j])
                alignment += 2 * inner(pulls[line, column, j], sources[line, column, j])
        penalty += 2 * threshold * np.sqrt(power) + ridge * power
        conjugate += max(np.sqrt(pull) - threshold, 0.0) ** 2
        strongest = max(strongest, np.sqrt(pull))

    # The lasso's dual point must be scaled until no pull exceeds the threshold.
    scale = threshold / max(strongest, threshold)
    mismatch = scaled_mismatch = 0.0
    for line in range(lines):
        for column in range(columns.shape[1]):
            for t in range(rows):
                residual, dual = columns[line, column, t], duals[line, column, t]
                for j in range(t, count):
                    residual -= matrices[line, j, t] * sources[line, column, j]
                mismatch += inner(residual - dual, residual - dual)
                scaled_mismatch += inner(residual - scale * dual, residual - scale * dual)
    gap = scaled_mismatch + penalty - scale * alignment
    if ridge > 0:
        gap = min(gap, mismatch + penalty - alignment + conjugate / ridge)
    return max(gap, 0.0)
