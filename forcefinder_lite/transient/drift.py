"""Keeping the ends of a record from making the sources drift.

Accelerations do not tell the velocity and the displacement at the first sample, and the inverse
FRF integrates any wrong guess at them through the whole record. Slow swells added outside the
record stand for that unknown state. They are fitted so that the slow sources come out least.
"""

import numpy as np
from scipy.fft import next_fast_len, rfft

from ..data.interpolation import fade
from .grid import Grid

_SHORTEST_SWELL = 32  # samples
_STEEP = 5.0  # the FRFs are this much weaker at the foot of the band than they usually are


def without_drift(values: np.ndarray, tail: np.ndarray, grid: Grid) -> np.ndarray:
    """The `tail` that follows ``values[sample, channel]``, with swells added where they help."""
    gains, length = grid.gains, len(tail)
    if length < _SHORTEST_SWELL or gains[0] * _STEEP >= np.median(gains):
        return tail
    widths = np.geomspace(_SHORTEST_SWELL, length, int(2 * np.log2(length / _SHORTEST_SWELL)) + 1)
    swells = np.sin(np.pi * np.minimum(np.arange(length)[:, None] / widths, 1)) ** 4
    signal = np.vstack([values * fade(len(values))[::-1, None], tail])

    size = next_fast_len(3 * len(signal) // 2, real=True)
    slow = np.arange(3 * size // _SHORTEST_SWELL)
    weights = _inverse_gain(grid, slow * grid.size / size)[:, None]
    delay = np.exp(-2j * np.pi * slow * len(values) / size)[:, None]
    sources, basis = (rfft(x.T, size).T[slow] * weights for x in (signal, swells))
    sources, basis = (np.vstack([x.real, x.imag]) for x in (sources, basis * delay))
    # The slowest lines count extra, because an error there reaches farthest into the record.
    extra = np.tile(np.sqrt(weights), (2, 1))
    amounts = np.linalg.lstsq(extra * basis, extra * sources)[0]

    # Swells that only chase noise make the sources larger.
    before, after = (np.sum(x**2, axis=0) for x in (sources, sources - basis @ amounts))
    growth = np.divide(after, before, out=np.ones_like(before), where=before > 0)
    return tail - swells @ amounts if growth.mean() < 1 else tail


def _inverse_gain(grid: Grid, places: np.ndarray) -> np.ndarray:
    """Roughly how much the inverse amplifies at `places`, which count the lines of the `grid`."""
    known = np.flatnonzero(grid.gains)
    lines = grid.lines.start + known
    root = np.interp(np.maximum(places, 1), lines, np.sqrt(grid.gains[known]))
    root[places < grid.lines.start - 2] = root.max()  # nothing below the band comes through
    return root**-2
