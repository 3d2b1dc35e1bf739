"""The arrays that the kernels share, for one group of lines at a time.

The lines of a group share one set of active sources. Their system is transposed, for the inner
loops: ``matrices[line, source, row]``, each the transpose of an upper triangle, and
``columns[line, column, row]``.
"""

from typing import NamedTuple

import numpy as np

Array = np.ndarray


class Fit(NamedTuple):
    """The ridge problem at some variances. Its matrices are [vector, real or imaginary, entry]."""

    residuals: Array  # [line, column, row]
    sources: Array  # [line, column, source], as are the next two
    pulls: Array  # Hᴴ residuals − ridge * sources
    directions: Array  # the pulls over their lengths, at the last variances that were accepted
    active: Array  # the sources that are on; the next two follow its order
    weights: Array  # the roots of their penalties
    scales: Array  # 1 / (variance * weight)
    basis: Array  # see weighted.py
    triangle: Array  # the top of the basis, transposed
    shrinkage: Array  # W (HᴴH + W²)⁻¹ W, for W = diag(weights)

    @classmethod
    def empty(cls, lines: int, sources: int, rows: int, columns: int) -> "Fit":
        each, square = (lines, columns, sources), (sources, 2, sources)
        return cls(
            residuals=np.zeros((lines, columns, rows), complex),
            sources=np.zeros(each, complex),
            pulls=np.zeros(each, complex),
            directions=np.zeros(each, complex),
            active=np.zeros(sources, int),
            weights=np.zeros(sources),
            scales=np.zeros(sources),
            basis=np.zeros((sources + columns, 2, sources + rows)),
            triangle=np.zeros(square),
            shrinkage=np.zeros(square),
        )


class Program(NamedTuple):
    """The quadratic program of a Newton step. Its matrices are lower triangles."""

    chosen: Array  # the sources that may move; all else follows its order
    free: Array  # a permutation of them, with those that are off their bounds first
    hessian: Array
    factor: Array
    inverse: Array
    descent: Array
    lower: Array
    step: Array
    slope: Array
    move: Array

    @classmethod
    def empty(cls, sources: int) -> "Program":
        return cls(
            *np.zeros((2, sources), int), *np.zeros((3, sources, sources)), *np.zeros((5, sources))
        )


class Search(NamedTuple):
    """Where the search for the variances stands."""

    variances: Array  # [source], as are the others
    trial: Array
    lengths: Array  # of the pulls at `variances`

    @classmethod
    def empty(cls, sources: int) -> "Search":
        return cls(*np.zeros((3, sources)))
