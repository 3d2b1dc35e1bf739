"""Variances that change smoothly with frequency, and the lines that break away from them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dptsv
from scipy.sparse import csr_array

_TINY = 1e-12  # of a degree of freedom: keeps the ratio of two empty sums at one
_RANGE = 50.0  # between the log variances of two members: beyond it lies round-off
_MOMENTUM = 0.5
_MAX_STRIDE = 10.0
_SURPRISE = 3.0  # log evidence at which a line starts to get a variance of its own


class Knots:
    """Linear interpolation from evenly spaced knots to the lines, and its transpose."""

    def __init__(self, lines: int, count: int) -> None:
        self.count = count
        self.place = np.linspace(0, count - 1, lines)
        left = np.minimum(self.place.astype(int), max(count - 2, 0))
        share = self.place - left
        where = np.tile(np.arange(lines), 2), np.r_[left, np.minimum(left + 1, count - 1)]
        self.hats = csr_array((np.r_[1 - share, share], where), shape=(lines, count))
        self._transposed = self.hats.T.tocsr()

    def sum(self, values: np.ndarray) -> np.ndarray:
        return self._transposed @ values

    def mean(self, values: np.ndarray) -> np.ndarray:
        """[knot, member]: the local average of [line, member]."""
        return self.sum(values) / self.sum(np.ones((len(values), 1)))


@dataclass(frozen=True)
class Freedom:
    """Prior standard deviations of a log variance. All but `level` have heavy tails."""

    common_step: float  # of the shape that all members share, from one knot to the next
    own_step: float = 0.01  # of each member's departure from that shape
    offset: float = 0.01  # of each member's mean departure
    level: float = 30.0  # of the shared shape, about where it started


class Field:
    """A variance for each line and member: ``scale * exp(common shape + own departure)``."""

    def __init__(
        self, knots: Knots, start: np.ndarray | float, scale: np.ndarray, freedom: Freedom
    ) -> None:
        self.knots, self.scale, self.freedom = knots, scale, freedom
        self.start = np.log(start) + np.zeros((1, knots.count))
        self.move_to(self.start, np.zeros((len(scale), knots.count)))

    def move_to(self, common: np.ndarray, own: np.ndarray) -> None:
        self.common, self.own = common, own
        self._previous: tuple[np.ndarray, np.ndarray] | None = None
        self._stride, self._drift = np.ones((len(own), 1)), np.zeros((len(own), 1))

    def values(self) -> np.ndarray:
        """[line, member]"""
        logs = self.knots.hats @ ((self.common + self.own).T + np.log(self.scale))
        return np.exp(logs, out=logs)

    def update(self, seen: np.ndarray, expected: np.ndarray, draws: float, hurry: bool) -> None:
        """One step of MacKay's rule, ``variance *= seen / expected``, held back by the prior.

        `seen` and `expected` are [line, member], and each line counts as `draws` observations.
        """
        seen, expected = self.knots.sum(seen).T + _TINY, self.knots.sum(expected).T + _TINY
        step = np.clip(np.log(seen / expected), -5, 5)
        # This weight makes weight * step the true gradient, so the fixed point is the true mode.
        bounded = np.minimum(step, 2) + 1e-30
        weight = draws * expected * np.expm1(bounded) / bounded
        common, own = self._fit(self.common + self.own + step, weight)
        if not hurry:
            self.move_to(common, own)
            return
        # A member that the data barely see, such as a silent source, creeps: lengthen its stride.
        drift = (own - self.own).mean(axis=1, keepdims=True)
        steady = drift * self._drift > 0
        self._stride = np.clip(self._stride * np.where(steady, 1.6, 0.25), 1, _MAX_STRIDE)
        own += np.clip((self._stride - 1) * drift, -1, 1)
        own = np.maximum(own, own.max(axis=0) - _RANGE)
        last_common, last_own = self._previous or (common, own)
        self.common = common + _MOMENTUM * np.clip(common - last_common, -1, 1)
        self.own = own + _MOMENTUM * np.clip(own - last_own, -1, 1)
        self._previous, self._drift = (common, own), drift

    def absorb(self, factor: np.ndarray) -> np.ndarray:
        """Take over what most lines' outlier factors have in common, and return the rest."""
        if np.count_nonzero(factor != 1) <= len(factor) / 2:
            return factor
        typical = np.median(factor)
        self.move_to(self.common + np.log(typical), self.own)
        return factor / typical

    def roughness(self) -> float:
        """The negative log prior of the steps from knot to knot."""
        steps = (
            np.diff(self.common) / self.freedom.common_step,
            np.diff(self.own) / self.freedom.own_step,
        )
        return float(sum(np.log1p(step**2 / 2).sum() for step in steps))

    def _fit(self, target: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weighted least squares under the prior: each part in turn, then their split."""
        free, count = self.freedom, self.knots.count
        common_link = _student(np.diff(self.common), free.common_step)
        own_link = _student(np.diff(self.own), free.own_step)
        own_hold = _student(self.own.mean(axis=1, keepdims=True), free.offset) / count
        hold = 1 / (count * free.level**2)

        pull = _total(weight * (target - self.own)) + hold * self.start
        common = _chain(_total(weight) + hold, common_link, pull)
        own = _chain(weight + own_hold, own_link, weight * (target - common))
        pull = _total(own_hold * own + _tension(own_link, own))
        pull -= hold * (common - self.start) + _tension(common_link, common)
        shared = _chain(own_hold.sum() + hold + 0 * common, _total(own_link) + common_link, pull)
        return common + shared, own - shared


def outliers(
    factor: np.ndarray, seen: np.ndarray, expected: np.ndarray, draws: float, lowest: float = 1.0
) -> np.ndarray:
    """New factors on a variance: one, unless the data insist, and then what they ask for.

    `seen` is rescaled in place to the new factors, so that a tone does not lift its neighbours.
    """
    ratio = np.clip(factor * (seen + _TINY) / (expected + _TINY), lowest, 1e60)
    logs = np.log(ratio)
    # A large factor raises `expected` itself, so also ask how odd the data are without it.
    share = np.minimum(expected, 1)
    excess = np.maximum(ratio / (factor * (1 - share) + share), _TINY)
    unaided = np.maximum(expected, 1) * (excess - 1 - np.log(excess))
    evidence = draws * np.clip(expected * (ratio - 1 - logs), unaided / 4, unaided)
    new = np.exp(logs * np.clip(evidence / _SURPRISE - 1, 0, 1))
    seen *= factor / new
    return new


def outlier_cost(factor: np.ndarray) -> float:
    """The negative log prior of these factors."""
    return float(2 * _SURPRISE * np.minimum(np.abs(np.log(factor)), 1).sum())


def _student(value: np.ndarray, scale: float) -> np.ndarray:
    """The precision that a heavy-tailed prior has at this value."""
    return 1 / (scale**2 + value**2 / 2)


def _total(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=0, keepdims=True)


def _tension(link: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The gradient of ``Σ link * diff(values)² / 2``."""
    force, result = link * np.diff(values), np.zeros_like(values)
    result[:, 1:] = force
    result[:, :-1] -= force
    return result


def _chain(hold: np.ndarray, link: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Solve ``hold * x + tension(link, x) = pull`` for each row, as one tridiagonal system."""
    if not link.size:
        return pull / hold
    diagonal, beside = hold.copy(), np.zeros_like(hold)
    diagonal[:, 1:] += link
    diagonal[:, :-1] += link
    beside[:, :-1] = -link
    return dptsv(diagonal.ravel(), beside.ravel()[:-1], pull.ravel())[2].reshape(hold.shape)
