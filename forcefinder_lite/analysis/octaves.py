"""The band that a line stands for, and how lines fall into fractional-octave bands."""

from numbers import Integral
from typing import Any

import numpy as np

from ..data import LineSignal, Spectra
from ..data.frequencies import describe_axis

_OCTAVE = 10**0.3  # the base-ten ratio, which repeats the bands in every decade


def line_widths(frequencies: np.ndarray) -> np.ndarray:
    """[line]: the band that each line of a density stands for, in Hz."""
    if len(frequencies) < 2:
        raise ValueError(
            f"An RMS level needs the spacing of the lines, and got {describe_axis(frequencies)}. "
            "Give two lines or more."
        )
    return np.gradient(frequencies)


def octave_bands(
    signal: LineSignal, fraction: int
) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
    """The centres and edges, the sparse ``shares[band, line]``, and which bands are complete."""
    from scipy.sparse import csr_array

    if not isinstance(fraction, Integral) or fraction < 1:
        raise ValueError(
            f"fraction must be a whole number of bands per octave, such as 3; got {fraction!r}."
        )
    frequencies, widths = signal.frequencies, line_widths(signal.frequencies)
    (lines,) = np.nonzero(frequencies > 0)
    borders = (frequencies[0] - widths[0] / 2 + np.append(0, widths.cumsum()))[lines[0] :]
    borders[0] = max(borders[0], frequencies[lines[0]] / 2)
    offset = fraction % 2 / 2  # 1000 Hz is a centre for an odd fraction, and else an edge
    first, last = fraction * np.emath.logn(_OCTAVE, borders[[0, -1]] / 1000) - offset
    edges = 1000 * _OCTAVE ** ((np.arange(np.floor(first), np.ceil(last) + 1) + offset) / fraction)
    if isinstance(signal, Spectra):
        places, shares = frequencies[lines], np.ones(len(lines))
    else:
        cuts = np.union1d(borders, np.clip(edges, borders[0], borders[-1]))
        places, within = cuts[:-1], np.searchsorted(borders, cuts[:-1], "right") - 1
        lines, shares = lines[within], np.diff(cuts) / np.diff(borders)[within]
    bands = np.searchsorted(edges[1:-1], places, "right")
    matrix = csr_array((shares, (bands, lines)), shape=(len(edges) - 1, len(frequencies)))
    complete = (edges[:-1] >= borders[0]) & (edges[1:] <= borders[-1])
    return np.sqrt(edges[:-1] * edges[1:]), edges, matrix, complete
