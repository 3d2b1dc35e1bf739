"""Keeping the ends of a record from making the sources drift.

Accelerations do not tell the velocity and the displacement at the first sample, and the inverse
FRF integrates any wrong guess at them through the whole record. Slow swells added outside the
record stand for that unknown state. They are fitted so that the sources come out least.
"""

import numpy as np
from scipy.fft import next_fast_len, rfft

from ..data.interpolation import fade
from .grid import Grid

_SHORTEST_SWELL = 32  # samples
_STEEP = 5.0  # the FRFs are this much weaker at the foot of the band than they usually are
_WORTHWHILE = 4.0  # the swells must cut the power of the slow sources by this factor


def without_drift(values: np.ndarray, tail: np.ndarray, length: int, grid: Grid) -> np.ndarray:
    """The `tail` that follows ``values[sample, channel]``, with swells of up to `length` samples."""
    gains = grid.gains
    if gains[0] * _STEEP > np.median(gains) or not gains.any():
        return tail
    widths = np.geomspace(_SHORTEST_SWELL, length, int(2 * np.log2(length / _SHORTEST_SWELL)) + 1)
    swells = np.sin(np.pi * np.minimum(np.arange(length)[:, None] / widths, 1)) ** 4
    padded = np.zeros((length, values.shape[1]))
    padded[: len(tail)] = tail
    signal = np.vstack([values * fade(len(values))[::-1, None], padded])

    size = next_fast_len(3 * len(signal) // 2, real=True)
    places = np.arange(3 * size // _SHORTEST_SWELL) * grid.size / size  # in lines of the grid
    known = np.flatnonzero(gains)
    weights = np.interp(places, grid.lines.start + known, 1 / gains[known])[:, None]
    weights[places < grid.lines.start - 2] = weights.min()  # nothing below the band comes through
    delay = np.exp(-2j * np.pi * places / grid.size * len(values))[:, None]
    wanted, basis = (rfft(x.T, size)[:, : len(places)].T * weights for x in (signal, swells))
    wanted, basis = (np.vstack([x.real, x.imag]) for x in (wanted, basis * delay))
    amounts = np.linalg.lstsq(basis, wanted)[0]
    before, after = (np.sum(x**2, axis=0) for x in (wanted, wanted - basis @ amounts))
    if not before.any() or np.mean(after[before > 0] / before[before > 0]) * _WORTHWHILE > 1:
        return tail
    return padded - swells @ amounts
