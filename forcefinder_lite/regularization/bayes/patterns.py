"""Sources that act together: a pattern of levels and delays that changes slowly with frequency."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..system import adjoint
from .band import squared
from .field import Field, Freedom, Knots

_LINES_PER_KNOT = 40
_MAX_KNOTS = 64
_USUAL_DRIFT = 1e-3  # relative variance of the change from one knot to the next


@dataclass(frozen=True, eq=False)
class Normal:
    """Block-tridiagonal normal equations for a pattern's values at its knots."""

    diagonal: np.ndarray  # [knot, source, source]
    beside: np.ndarray  # [knot - 1, source, source]
    target: np.ndarray  # [knot, source]


class Pattern:
    """``shape[line, source]``, times one random amplitude for each line and column.

    The amplitude of a pulse has a mean of one, so its sources are smooth in frequency.
    """

    def __init__(
        self, shape: np.ndarray, delays: np.ndarray, level: np.ndarray, is_pulse: bool, knots: Knots
    ) -> None:
        lines = len(shape)
        self.shape, self.delays, self.is_pulse = shape, delays, is_pulse
        self.variance = Field(knots, 0.01 if is_pulse else 1.0, np.ones(1), Freedom(0.5))
        self.loud_line = np.ones((lines, 1))
        self.knots = Knots(lines, min(2 + lines // _LINES_PER_KNOT, _MAX_KNOTS))
        self.level = self.knots.mean(level)  # [knot, source]: the prior variance of the shape
        self.drift = _USUAL_DRIFT
        self.refits, self.parameters = 0, 0.0

    def strength(self) -> np.ndarray:
        return self.variance.values() * self.loud_line

    def carrier(self, positions: np.ndarray) -> np.ndarray:
        """[line, source]: the turn of phase that the delays cause."""
        return np.exp(1j * positions[:, None] * self.delays)

    def refit(
        self, normal: Normal, positions: np.ndarray, scale: np.ndarray, likeness: np.ndarray | float
    ) -> None:
        """Solve for the shape under a random-walk prior, and learn that prior.

        `likeness` is the share of the mean level, in units of `scale`, that every source gets.
        """
        count, unit = self.knots.count, np.sqrt(scale)
        both, identity = np.outer(unit, unit), np.eye(len(unit))
        diagonal, beside, level = normal.diagonal * both, normal.beside * both, self.level / scale
        for _ in range(2):
            between = (level[1:] + level[:-1]) / 2
            link, hold = 1 / (self.drift * between), 1 / (count * level)
            hold[1:] += link
            hold[:-1] += link
            values, covariance, lagged = _solve_chain(
                diagonal + hold[..., None] * identity,
                beside - link[..., None] * identity,
                normal.target * unit,
            )
            variance = _diagonal(covariance)
            seen = (squared(np.diff(values, axis=0)) / between).sum()
            unsure = link * (variance[1:] + variance[:-1] - 2 * _diagonal(lagged))
            expected = np.maximum(1 - unsure, 0).sum()
            self.drift = min((seen + 2 * _USUAL_DRIFT) / (expected + 2), 1.0)
            level = uniform_filter1d(squared(values) + variance, 5, axis=0, mode="nearest")
            level += likeness * level.mean(axis=1, keepdims=True)

        if not self.is_pulse:  # only the product with the amplitude matters: keep that near one
            excess = self.variance.common.mean()
            self.variance.move_to(self.variance.common - excess, self.variance.own)
            unit = unit * np.exp(excess / 2)
        self.level, self._covariance, self._unit = level * unit**2, covariance, unit
        self._carrier = self.carrier(positions)
        self.shape = (self.knots.hats @ values) * unit * self._carrier
        turn = np.angle((values[1:] * values[:-1].conj() / between).sum(axis=0))
        self.delays = self.delays + turn * (count - 1) / positions[-1]
        self.refits, self.parameters = self.refits + 1, expected + 4 * len(unit)

    def error(self, amplitude: np.ndarray) -> "ShapeError":
        sizes, directions = np.linalg.eigh(self._covariance)
        roots = directions * np.sqrt(np.maximum(sizes, 0))[:, None] * self._unit[:, None]
        return ShapeError(roots, np.round(self.knots.place).astype(int), self._carrier * amplitude)


@dataclass(frozen=True, eq=False)
class ShapeError:
    """[line, source, source], made on demand: a root of the covariance of a pattern's sources."""

    roots: np.ndarray  # [knot, source, source]
    nearest: np.ndarray  # [line]
    factor: np.ndarray  # [line, source]

    def __getitem__(self, lines: slice) -> np.ndarray:
        return self.roots[self.nearest[lines]] * self.factor[lines, :, None]


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.einsum("kii->ki", matrices).real


def _solve_chain(
    diagonal: np.ndarray, beside: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The solution of a Hermitian block-tridiagonal system, and the same blocks of its inverse."""
    inverse, gain, values = diagonal.copy(), np.empty_like(beside), target.copy()
    for k in range(len(diagonal)):
        if k:
            gain[k - 1] = inverse[k - 1] @ beside[k - 1]
            inverse[k] -= adjoint(beside[k - 1]) @ gain[k - 1]
            values[k] -= adjoint(beside[k - 1]) @ values[k - 1]
        inverse[k] = np.linalg.inv(inverse[k])
        values[k] = inverse[k] @ values[k]
    lagged = np.empty_like(beside)
    for k in reversed(range(len(beside))):
        values[k] -= gain[k] @ values[k + 1]
        lagged[k] = -gain[k] @ inverse[k + 1]
        inverse[k] -= lagged[k] @ adjoint(gain[k])
    return values, inverse, lagged
