"""The corner of the L-curve."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from ..path import Path
from .rule import Rule, log

# A corner has a steep leg, on which the sources grow faster than the residual falls. Their
# product must rise by this factor there, or else the bend is only a wiggle.
_STEEP_LEG = 1.5
# Curvature is taken over this arc, in natural logarithms of the norms, to overlook tiny kinks.
_ARC = 0.25


@dataclass(frozen=True, eq=False)
class LCurve(Rule):
    """Pick the corner of the log-log curve of the source norm against the residual norm.

    A curve with no corner belongs to a well-posed line, which gets the least regularization.

    Parameters
    ----------
    corner
        ``"curvature"`` takes the sharpest bend that points toward the origin. ``"distance"``
        takes the point nearest the origin, once both axes are scaled to run from 0 to 1.
    x_axis
        The source norm is plotted against the ``"residual"`` or the ``"parameter"``.
    """

    corner: Literal["curvature", "distance"] = "curvature"
    _: KW_ONLY
    x_axis: Literal["residual", "parameter"] = "residual"

    def __post_init__(self) -> None:
        super().__post_init__()
        options = {"corner": ("curvature", "distance"), "x_axis": ("residual", "parameter")}
        for name, allowed in options.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, got {getattr(self, name)!r}.")

    def score(self, path: Path) -> np.ndarray:
        """From −1 at the best corner to 0 where there is none."""
        residual, norm = _log_norm(path.residual), _log_norm(path.norm)
        product = residual + norm
        rise = np.maximum.accumulate(product, axis=1) - product
        eligible = (rise > np.log(_STEEP_LEG)) & (norm > norm.max(axis=1, keepdims=True) - _DEPTH)
        eligible &= _before_collapse(product)
        x = residual if self.x_axis == "residual" else log(path.strength) / 2

        if self.corner == "curvature":
            from .curvature import signed_curvature

            merit = signed_curvature(x, norm, _ARC)
        else:
            merit = _nearness(x, norm, eligible)
        merit = np.where(eligible & (merit > 1e-6), merit, 0)
        merit[~merit.any(axis=1), 0] = 1
        return -merit / merit.max(axis=1, keepdims=True)


_DEPTH = 36.0


def _log_norm(squares: np.ndarray) -> np.ndarray:
    """The log of a norm over its largest value, cut off at round-off."""
    largest = np.maximum(squares.max(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.maximum(log(squares / largest) / 2, -_DEPTH)


def _before_collapse(product: np.ndarray) -> np.ndarray:
    """False on the last stretch, where the sources only shrink toward zero."""
    later_peak = np.maximum.accumulate(product[:, ::-1], axis=1)[:, ::-1]
    return later_peak > product + 1e-6


def _nearness(x: np.ndarray, y: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Positive, and the larger the nearer a point is to the lower left of the L."""
    # The L runs from the top of its steep leg to the last point that could be its corner.
    candidates = np.arange(x.shape[1])
    product = x + y
    first = np.where(np.cumsum(eligible, axis=1) == 0, product, -np.inf).argmax(axis=1)
    last = np.minimum(np.where(eligible, candidates, 0).max(axis=1) + 1, candidates[-1])

    def scaled(values: np.ndarray, origin: np.ndarray, end: np.ndarray) -> np.ndarray:
        low, high = (np.take_along_axis(values, i[:, None], axis=1) for i in (origin, end))
        return (values - low) / np.maximum(high - low, 1e-9)

    return 1 / (1 + np.hypot(scaled(x, first, last), scaled(y, last, first)))
