"""The elastic net's solutions for a block of lines, and its path."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..path import Family, Path, at
from ..ridge import RidgeFamily
from ..solution import Solution
from ..system import System, adjoint, power

CERTIFIED_GAP = 1e-6
# Relative errors in the conditions for a minimum. The gap is at most about twice as large.
_ON_PATH, _POLISHED = 2e-7, 1e-13
# Multiplications in one factorization, times candidates, between two chances for Ctrl-C.
_WORK_PER_CALL = 2e7
_LONG_STEPS, _FINE_STEPS = np.linspace(1, 0, 5)[:-1], np.linspace(0, 1, 95)


class Points(NamedTuple):
    """Solutions at some candidates. The measures are [line, candidate]."""

    sources: np.ndarray  # [line, candidate, source, column]
    residual: np.ndarray
    penalty: np.ndarray
    norm: np.ndarray
    spare: np.ndarray
    gap: np.ndarray
    evals: np.ndarray


class NetFamily(Family):
    """For ``alpha > 0``. Each line is a group of its own, which picks its own sources."""

    def __init__(self, system: System, alpha: float) -> None:
        self.system, self.alpha, self.ridge = system, alpha, RidgeFamily(system)
        factors, sources = self.ridge.factors, system.shape[2]
        # Only the part of the responses that sources can reach matters, as a triangular system.
        reachable = adjoint(factors.left) @ system.matrices, factors.projections
        triangle = np.linalg.qr(np.concatenate(reachable, axis=2), mode="r").swapaxes(1, 2)
        self.matrices = np.ascontiguousarray(triangle[:, None, :sources], complex)
        self.columns = np.ascontiguousarray(triangle[:, None, sources:], complex)
        self.least_residual = factors.least_residual
        pulls = power(adjoint(system.matrices) @ system.columns)
        self.silencing = 2 * np.sqrt(pulls.max(axis=1)) / alpha

    def path(self, parameters: np.ndarray | None = None) -> "NetPath":
        return NetPath(self, self._candidates() if parameters is None else parameters)

    def solve(self, parameter: np.ndarray) -> Solution:
        parameter = np.full(len(self.system), parameter, float)
        free = parameter == 0
        (points,) = self.trace(np.where(free, self.silencing + 1, parameter)[:, None])
        sources, gap = points.sources[:, 0], points.gap[:, 0]
        if free.any():
            sources[free], gap[free] = self.ridge.solve(np.zeros(1)).sources[free], 0
        return Solution(sources, parameter, gap <= CERTIFIED_GAP, {"gap": gap})

    def trace(self, parameters: np.ndarray) -> Iterator[Points]:
        """Solve at rising ``parameters[line, candidate]``, in stretches from the last one back."""
        from .newton import descend_groups

        groups, lines, sources, rows = self.matrices.shape
        columns = self.columns.shape[2]
        tolerance = _POLISHED if parameters.shape[1] == 1 else _ON_PATH
        variances, reached = np.zeros((groups, sources)), self.silencing.copy()
        stretch = max(1, int(_WORK_PER_CALL / (lines * sources * rows * (rows + columns))))
        for stop in range(parameters.shape[1], 0, -stretch):
            falling = np.array(
                parameters[:, max(0, stop - stretch) : stop][:, ::-1], float, order="C"
            )
            found = np.empty((*falling.shape, lines, columns, sources), complex)
            measures = np.zeros((*falling.shape, 5))
            descend_groups(
                self.matrices,
                self.columns,
                falling,
                self.alpha,
                tolerance,
                variances,
                reached,
                found,
                measures,
            )
            yield self._points(falling[:, ::-1], found[:, ::-1], measures[:, ::-1])

    def _points(self, parameters: np.ndarray, found: np.ndarray, measures: np.ndarray) -> Points:
        inside, gap, lost, regained, evals = np.moveaxis(measures, 2, 0)
        sources = found[:, :, 0].swapaxes(2, 3)
        powers = (found.real**2 + found.imag**2).sum(axis=(2, 3))
        total = np.sqrt(powers).sum(axis=2)
        penalty = self.alpha * total + (1 - self.alpha) * powers.sum(axis=2)
        residual = inside + self.least_residual[:, None]
        unused = self.system.shape[1] - np.count_nonzero(powers, axis=2)
        spare = unused + (lost - regained / self.system.draws)
        spare[spare < 1e-9 * lost] = 0
        sources = sources if self.system.dtype.kind == "c" else sources.real
        gap = gap / (residual + parameters * penalty)
        return Points(sources, residual, penalty, total**2, spare, gap, evals)

    def _candidates(self) -> np.ndarray:
        """From where shrinkage is lost in round-off, to where the last source is off."""
        factors, alpha = self.ridge.factors, self.alpha
        largest, smallest = factors.gains[:, 0], 1 / factors.costs.max(axis=1)
        ridge = np.maximum(1e-2 * smallest, 1e-13 * largest)
        size = np.sqrt(power(self.ridge.solve(ridge).sources).max(axis=1))
        low = ridge / (alpha / (2 * size) + 1 - alpha)
        high = 0.99 * self.silencing
        if alpha < 1:
            high = np.minimum(high, 1e3 * largest / (1 - alpha))
        unique = factors.present.sum(axis=1) == self.system.shape[2]
        depth = np.where(smallest < 1e-15 * largest, 1e-2, np.where(unique, 1e-10, 1e-4))
        below = low[:, None] * depth[:, None] ** _LONG_STEPS
        fine = low[:, None] * (high / low)[:, None] ** _FINE_STEPS
        return np.concatenate([below, fine, 1.01 * self.silencing[:, None]], axis=1)


@dataclass(eq=False)
class NetPath(Path):
    family: NetFamily
    parameters: np.ndarray

    def __post_init__(self) -> None:
        self.system = self.family.system

    @cached_property
    def _points(self) -> Points:
        stretches = list(self.family.trace(self.parameters))[::-1]
        return Points(*(np.concatenate(parts, axis=1) for parts in zip(*stretches, strict=True)))

    @property
    def sources(self) -> np.ndarray:
        """[line, candidate, source, column]"""
        return self._points.sources

    @property
    def gap(self) -> np.ndarray:
        """The duality gap over the objective."""
        return self._points.gap

    @property
    def residual(self) -> np.ndarray:
        return self._points.residual

    @property
    def norm(self) -> np.ndarray:
        return self._points.norm

    @property
    def penalty(self) -> np.ndarray:
        return self._points.penalty

    @property
    def spare(self) -> np.ndarray:
        return self._points.spare

    def solution(self, index: np.ndarray) -> Solution:
        return self.family.solve(at(self.parameters, index))

    def refit_error(self, fitted: System, scored: System) -> np.ndarray:
        sources = NetFamily(fitted, self.family.alpha).path(self.parameters).sources
        return power(scored.columns[:, None] - scored.matrices[:, None] @ sources).sum(axis=2)
