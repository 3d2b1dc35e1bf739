"""Tikhonov's cross-validation errors in closed form, with no refits.

With the hat matrix ``A = U diag(f) Uᴴ``, a fit without the responses ``S`` misses them by
``(I − A)[S, S]⁻¹ (X − AX)[S]``. The innermost loops run over λ, so that they vectorize, and
complex numbers are kept as a real and an imaginary row for the same reason.
"""

import numpy as np

from .jit import kernel

_SMALLEST_PIVOT = 1e-10  # below this, round-off in I − UUᴴ shows in the errors


@kernel
def held_out_errors(
    left: np.ndarray,  # [line, response, term]
    projections: np.ndarray,  # [line, term, column], lower triangular
    outside: np.ndarray,  # [line, response, column]
    tall: np.ndarray,  # [line]: whether there are more responses than terms
    lost: np.ndarray,  # [line, term, candidate]: 1 − f
    removed: np.ndarray,  # [fold, response]
    scored: np.ndarray,  # [fold, response]
) -> np.ndarray:
    """[line, candidate]: the squared errors, summed over the folds."""
    lines, terms, candidates = lost.shape
    errors = np.zeros((lines, candidates))
    rows = np.empty(removed.shape[1], np.int64)
    for fold in range(len(removed)):
        size = 0
        for response in range(removed.shape[1]):
            if removed[fold, response]:
                rows[size] = response
                size += 1
        matrix = np.empty((size, size, 2, candidates))
        misses = np.empty((size, 2, candidates))
        weights = np.empty(terms, np.complex128)
        for line in range(lines):
            for a in range(size):
                for b in range(a + 1):
                    constant = 1.0 + 0j if a == b else 0j
                    for term in range(terms):
                        weights[term] = left[line, rows[a], term] * np.conj(
                            left[line, rows[b], term]
                        )
                        constant -= weights[term]
                    _combine(constant if tall[line] else 0j, weights, lost[line], matrix[a, b])
            _factor(matrix, _SMALLEST_PIVOT if tall[line] else 0.0)
            for column in range(outside.shape[2]):
                for a in range(size):
                    for term in range(column, terms):
                        weights[term] = left[line, rows[a], term] * projections[line, term, column]
                    constant = outside[line, rows[a], column]
                    _combine(constant, weights[column:], lost[line, column:], misses[a])
                _substitute(matrix, misses)
                for a in range(size):
                    if scored[fold, rows[a]]:
                        for k in range(candidates):
                            errors[line, k] += misses[a, 0, k] ** 2 + misses[a, 1, k] ** 2
    return errors


@kernel
def _combine(constant: complex, weights: np.ndarray, lost: np.ndarray, out: np.ndarray) -> None:
    """``out = constant + weights @ lost``"""
    for k in range(out.shape[1]):
        out[0, k], out[1, k] = constant.real, constant.imag
    # Four terms at a time, because loading and storing `out` is most of the cost.
    whole = len(weights) - len(weights) % 4
    for t in range(0, whole, 4):
        a, b, c, d = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
        for k in range(out.shape[1]):
            p, q, r, s = lost[t, k], lost[t + 1, k], lost[t + 2, k], lost[t + 3, k]
            out[0, k] += a.real * p + b.real * q + c.real * r + d.real * s
            out[1, k] += a.imag * p + b.imag * q + c.imag * r + d.imag * s
    for t in range(whole, len(weights)):
        a = weights[t]
        for k in range(out.shape[1]):
            out[0, k] += a.real * lost[t, k]
            out[1, k] += a.imag * lost[t, k]


@kernel
def _subtract_product(out: np.ndarray, a: np.ndarray, b: np.ndarray, sign: float) -> None:
    """``out −= a * b``, with `b` conjugated if `sign` is −1."""
    for k in range(out.shape[1]):
        real, imag = b[0, k], sign * b[1, k]
        out[0, k] -= a[0, k] * real - a[1, k] * imag
        out[1, k] -= a[0, k] * imag + a[1, k] * real


@kernel
def _scale(out: np.ndarray, factor: np.ndarray) -> None:
    for k in range(out.shape[1]):
        out[0, k] *= factor[0, k]
        out[1, k] *= factor[0, k]


@kernel
def _factor(matrix: np.ndarray, smallest_pivot: float) -> None:
    """Cholesky in place, with the diagonal inverted. A λ whose pivot is too small gets NaN."""
    for a in range(len(matrix)):
        for b in range(a + 1):
            for inner in range(b):
                _subtract_product(matrix[a, b], matrix[a, inner], matrix[b, inner], -1.0)
            if b < a:
                _scale(matrix[a, b], matrix[b, b])
        pivots = matrix[a, a, 0]
        for k in range(len(pivots)):
            pivots[k] = 1 / np.sqrt(pivots[k]) if pivots[k] > smallest_pivot else np.nan


@kernel
def _substitute(matrix: np.ndarray, vector: np.ndarray) -> None:
    size = len(matrix)
    for a in range(size):
        for b in range(a):
            _subtract_product(vector[a], vector[b], matrix[a, b], 1.0)
        _scale(vector[a], matrix[a, a])
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            _subtract_product(vector[a], vector[b], matrix[b, a], -1.0)
        _scale(vector[a], matrix[a, a])
