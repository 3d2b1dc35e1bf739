"""A specification, lined up with the FRFs of the drives."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..data.cpsd import CPSD
from ..data.dofs import locate
from ..problem import Problem
from ..regularization.factors import round_off
from ..regularization.system import adjoint


class Target:
    """What every design starts from. A zero autospectrum marks a channel as not controlled."""

    def __init__(self, frfs: Any, specification: CPSD) -> None:
        if not isinstance(specification, CPSD):
            raise TypeError(
                f"Expected FRFs and then a CPSD, got {type(specification).__name__} for the CPSD. "
                "Make one with CPSD, CPSD.from_autospectra or CPSD.from_breakpoints."
            )
        problem = Problem(frfs, specification)
        self.frfs, self.specification, self.rows = problem.frfs, problem.responses, problem.rows
        self.missing = problem.system.missing
        count, dofs = len(self.rows), specification.dofs
        self.order = np.arange(count)  # where each channel stood in the given specification
        if dofs:
            self.order = locate(self.specification.dofs, dofs, count, "the specification")[0]

    @cached_property
    def levels(self) -> np.ndarray:
        """[line, response]: the specified autospectra, and zero on missing lines."""
        return np.where(self.missing[:, None], 0, self.specification.autospectra)

    def relative(self, values: np.ndarray) -> np.ndarray:
        """[line, response, any] over the roots of the `levels`, which takes out level and units."""
        sizes = np.sqrt(self.levels)[:, :, None]
        return np.divide(values, sizes, out=np.zeros(values.shape, complex), where=sizes > 0)

    @cached_property
    def matrices(self) -> np.ndarray:
        """[line, response, drive]: the `relative` FRFs."""
        return self.relative(self.frfs.values[:, self.rows])


def decompose(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The SVD with a term for each drive: ``U[..., response, term]``, ``s`` and ``V``.

    The terms that move no response have a singular value of exactly zero.
    """
    *batch, responses, drives = matrices.shape
    padding = np.zeros((*batch, max(drives - responses, 0), drives))
    left, values, right = np.linalg.svd(np.concatenate([matrices, padding], -2), False)
    values *= values > round_off(np.empty((0, responses, drives))) * values[..., :1]
    return left[..., :responses, :], values, adjoint(right)
