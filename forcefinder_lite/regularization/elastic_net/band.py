"""One set of active sources for a whole band: all of its lines form one group.

The rules see the band as a single line, whose responses are the mean over so many measurements.
"""

from typing import Any

import numpy as np

from ..blocks import map_lines
from ..cached import cached_property
from ..path import Folds
from ..pooled_noise import with_noise
from ..system import System, power
from .family import NetFamily, NetPath
from .reduction import Reduction


class BandFamily(NetFamily):
    """For a block of usable lines. It takes one λ, and gives a solution for every line."""

    def __init__(self, system: System, alpha: float) -> None:
        self.data, self.alpha = system, alpha

    @cached_property
    def system(self) -> System:  # type: ignore[override]
        return _MeanLine.of(self.data)

    @cached_property
    def reduction(self) -> Reduction:
        parts = map_lines(Reduction.of, self.data, line_bytes=6 * self.data.line_bytes)
        return Reduction(*parts).grouped(1)

    def path(self, parameters: np.ndarray | None = None) -> "BandPath":
        return BandPath(self, super().path(parameters).parameters)


class BandPath(NetPath):
    @property
    def residual(self) -> np.ndarray:
        data = self.family.data
        return super().residual / (len(data) * data.summed)

    def held_out(self, folds: Folds) -> np.ndarray:
        rows = self.family.data.rows
        errors = [self.refit_error(rows(fit), rows(score)).sum(axis=0) for fit, score in folds]
        return np.sum(errors, axis=0)[None]


class _MeanLine(System):
    """The power and the noise of a band. Its `positions` are those of all the band's lines."""

    @classmethod
    def of(cls, band: System) -> "_MeanLine":
        lines, _, _, columns = band.shape
        level = np.sqrt(power(band.columns).mean(axis=0) / band.summed)
        noise = np.sqrt(np.mean(np.square(with_noise(band).noise), axis=0))
        return cls(
            band.matrices[:1],
            level[None, :, None].astype(band.dtype),
            averages=lines * (band.averages or columns),
            noise=noise[None],
            positions=band.positions,
        )

    def per_line(self, values: Any) -> np.ndarray:
        """The root mean square over the band."""
        values = np.asarray(values, float)
        return np.sqrt([np.mean(values[self.positions] ** 2)]) if values.ndim else values[None]
