"""The parts of one response, and their ranking."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..data import LineSignal
from ..data.arrays import sealed
from ..data.frequencies import band_lines, checked_frequencies
from ..regularization.system import power


@dataclass(frozen=True, eq=False, repr=False)
class Contributions:
    """One response ``x``, as a sum of the parts ``xₚ`` that come along each path.

    The powers ``|xₚ|²`` do not add up to ``|x|²``, since paths reinforce and cancel each other.
    The contributions ``Re(xₚ x̄)`` do: each takes half of every cross term that it is in.

    Attributes
    ----------
    response
        The name of the response.
    parts
        Of the same kind as the sources, with a channel for each path. The channels of spectra and
        time histories add up to `total`, and so do all the entries of a CPSD.
    """

    response: str
    parts: Any

    @property
    def names(self) -> tuple[str, ...]:
        """[path]"""
        return self.parts.names

    @cached_property
    def total(self) -> Any:
        """The response, as one channel of the same kind."""
        parts, unit = self.parts, self.parts.units and self.parts.units[0]
        if isinstance(parts, LineSignal):
            columns = parts.columns()[0].sum(axis=1, keepdims=True)
            return parts.from_columns(columns, (self.response,), unit)
        values = sealed(parts.values.sum(axis=1, keepdims=True))
        return parts.replace(values=values, dofs=self.response, units=unit)

    @property
    def frequencies(self) -> np.ndarray:
        """[line]: in Hz. For a time history, the lines of its Fourier transform."""
        return self._spectra[0]

    @property
    def power(self) -> np.ndarray:
        """[line, path]: the contributions, negative where a path cancels the others.

        Their sum over the paths is the power of the response in each line. For a CPSD or a time
        history, that sums over the lines to the mean square. Load cases are added.
        """
        return self._spectra[1]

    @property
    def alone(self) -> np.ndarray:
        """[line, path]: like `power`, but what each path would give with the others off."""
        return self._spectra[2]

    def ranking(self, low: float | None = None, high: float | None = None) -> dict[str, float]:
        """Each path's share of the power from `low` to `high` Hz, with the largest first.

        The shares add up to one. Lines with missing data are left out.
        """
        first, last = self.frequencies[[0, -1]]
        limits = first if low is None else low, last if high is None else high
        return self._ranked(np.nansum(self.power[band_lines(self.frequencies, *limits)], axis=0))

    def by_band(self, edges: Any) -> dict[tuple[float, float], dict[str, float]]:
        """The `ranking` in each band that holds a line, between rising `edges` in Hz.

        A line on an edge counts in the band above it, unless that is the last edge.
        """
        edges, sums = self.band_power(edges)
        return {
            (float(low), float(high)): self._ranked(band)
            for low, high, band in zip(edges, edges[1:], sums, strict=False)
            if not np.isnan(band).all()
        }

    def band_power(self, edges: Any) -> tuple[np.ndarray, np.ndarray]:
        """The `edges`, and `power` summed between them: [band, path], NaN in a band with no line."""
        edges = checked_frequencies(edges)
        if len(edges) < 2:
            raise ValueError(f"Expected two or more edges of bands in Hz, got {len(edges)}.")
        known = np.isfinite(self.power).all(axis=1)
        frequencies, lines = self.frequencies[known], self.power[known]
        stops = np.searchsorted(frequencies, edges)
        stops[-1] = np.searchsorted(frequencies, edges[-1], "right")
        sums = np.array([band.sum(axis=0) for band in np.split(lines, stops)[1:-1]])
        sums[np.diff(stops) == 0] = np.nan
        return edges, sums

    def __repr__(self) -> str:
        width = max(map(len, self.names))
        rows = [f"  {name:<{width}} {share:7.1%}" for name, share in self.ranking().items()]
        return "\n".join([f"Shares of the power at {self.response}:", *rows])

    def _ranked(self, powers: np.ndarray) -> dict[str, float]:
        shares = powers / (powers.sum() or np.inf)
        return {self.names[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable")}

    @cached_property
    def _spectra(self) -> tuple[np.ndarray, ...]:
        frequencies, columns, weights = _lines(self.parts)
        shared = np.vecdot(columns.sum(axis=1, keepdims=True), columns).real
        weights = weights[:, None]
        return sealed(frequencies), sealed(weights * shared), sealed(weights * power(columns))


def _lines(parts: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frequencies, columns [line, path, any], and what turns their squares into a line's power."""
    if isinstance(parts, LineSignal):
        frequencies, (columns, averages) = parts.frequencies, parts.columns()
        is_density = averages is not None and len(frequencies) > 1
        return frequencies, columns, np.gradient(frequencies) if is_density else np.ones(1)
    from scipy import fft

    samples = parts.shape[0]
    frequencies = fft.rfftfreq(samples, 1 / parts.sample_rate)
    lines = np.arange(len(frequencies))
    sides = np.where((lines == 0) | (2 * lines == samples), 1, 2)
    return frequencies, fft.rfft(parts.values, axis=0)[:, :, None], sides / samples**2
