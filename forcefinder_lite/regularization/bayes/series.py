"""Order among neighbouring lines: a steady turn of phase, which is a delay, and memory."""

import numpy as np
from scipy.fft import fft, ifft, next_fast_len
from scipy.ndimage import correlate1d, uniform_filter1d

from .band import squared

_PADDING = 3
_LAGS = 64


class Periodogram:
    """The power of [line, series] at each delay, scaled to a mean of one.

    A delay is a turn of phase in radians for each unit of `positions`.
    """

    def __init__(self, series: np.ndarray, positions: np.ndarray) -> None:
        spacing = max(1.0, positions[-1] / (4 * len(positions)))  # bounds the grid of a sparse axis
        cells = np.floor(positions / spacing + 0.499).astype(int)
        self._cells = cells[-1] + 1
        grid = np.zeros((series.shape[1], next_fast_len(_PADDING * self._cells)), complex)
        np.add.at(grid.T, cells, series)
        total = np.maximum(squared(series).sum(axis=0), np.finfo(float).tiny)
        self.power = squared(fft(grid, overwrite_x=True)) / total[:, None]  # [series, delay]
        self.delays = 2 * np.pi * np.fft.fftfreq(grid.shape[1], spacing)

    def evidence(self) -> np.ndarray:
        """[series]: log odds of a peak, sharp or broad, against white noise."""
        best = np.zeros(len(self.power))
        for width in (1, 8):
            peak = uniform_filter1d(self.power, 1 + _PADDING * (width - 1), mode="wrap").max(axis=1)
            peak = np.maximum(peak, 1)
            best = np.maximum(best, width * (peak - 1 - np.log(peak)))
        return best - np.log(self._cells)


def around(values: np.ndarray, lines: int) -> np.ndarray:
    """The mean over this many lines. A running sum would lose small values beside large ones."""
    return correlate1d(values, np.full(lines, 1 / lines), axis=0)


def roughness(series: np.ndarray) -> float:
    """The share of the power that is white, once each series' delay is taken out."""
    turn = np.angle(np.vecdot(series[:-1].T, series[1:].T))
    steady = series * np.exp(-1j * turn * np.arange(len(series))[:, None])
    # A fourth difference multiplies white power by 1 + 16 + 36 + 16 + 1.
    return float(squared(np.diff(steady, 4, axis=0)).sum() / 70 / (squared(series).sum() or 1))


def memory(series: np.ndarray) -> float:
    """How many neighbouring lines of a typical series are worth one independent line."""
    lines = len(series)
    lags = min(_LAGS, lines // 4)
    series = series / np.maximum(np.abs(series).max(axis=0), 1e-100)
    spectrum = squared(fft(series, next_fast_len(lines + lags), axis=0))
    products = ifft(spectrum, axis=0)[:lags]
    products = products[:, products[0].real > 0.5]
    if not products.size:
        return 1.0
    shared = squared(products[1:] / products[0].real).sum(axis=0) - (lags - 1) / lines
    return 1 + 2 * float(np.median(shared))
