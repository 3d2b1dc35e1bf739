"""Any kind of signal as real curves, and how many of them share one pair of axes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..data import LineSignal, Signal, Spectra
from .style import (
    FREQUENCY,
    PLAIN,
    axes,
    bracketed,
    common_unit,
    envelope,
    label_rows,
    note_rows,
    thinned,
    with_unit,
)

_FILL = 0.9  # of a lane's height
_DEEPEST_DB = 100


@dataclass(frozen=True)
class Traces:
    """Magnitudes of spectra, the diagonal of a CPSD, or samples in time.

    Attributes
    ----------
    x : [point]
    y : [point, channel]
    decibels
        In a factor of ten of `y`. None for a linear scale.
    """

    x: np.ndarray
    y: np.ndarray
    names: tuple[str, ...]
    units: tuple[str, ...]
    quantity: str
    decibels: int | None
    axis: str = FREQUENCY

    @classmethod
    def of(cls, signal: Any, case: int | None = None) -> Traces:
        """Of one load `case`, or else the RMS of them all."""
        if not isinstance(signal, Signal):
            raise TypeError(
                f"Expected Spectra, a CPSD or a TimeHistory, got {type(signal).__name__}."
            )
        names, units = signal.names, signal.units or ("",) * signal.shape[1]
        cases = signal.shape[2] if isinstance(signal, Spectra) and len(signal.shape) == 3 else 1
        if case is not None and case not in range(-cases, cases):
            raise ValueError(f"case must be the index of one of {cases} load cases, got {case!r}.")
        if isinstance(signal, Spectra):
            if case is None:
                y = np.sqrt(signal.channel_power() / cases)
            else:
                y = np.abs(np.atleast_3d(signal.values)[:, :, case])
            quantity = f"RMS of {cases} cases" if case is None and cases > 1 else "Magnitude"
            return cls(signal.frequencies, y, names, units, quantity, 20)
        if isinstance(signal, LineSignal):
            units = tuple(unit and f"{bracketed(unit)}²/Hz" for unit in units)
            return cls(signal.frequencies, signal.channel_power(), names, units, "PSD", 10)
        return cls(signal.times, signal.values, names, units, "Amplitude", None, "Time (s)")  # type: ignore[attr-defined]


class Canvas:
    """Draws channels on top of each other, or each in a labelled lane with a scale of its own.

    The scales make room for `traces`, and for the values ``others[point, channel]``.
    """

    def __init__(self, ax: Axes | None, traces: Traces, *others: np.ndarray, lanes: bool) -> None:
        self.ax, self.traces, self.lanes = axes(ax, lanes * len(traces.names)), traces, lanes
        shown = np.ma.masked_invalid(
            np.abs(np.vstack([thinned(traces.x, y)[1] for y in (traces.y, *others)]))
        )
        self._tops = shown.max(axis=0).filled(0)
        self._scales = np.where(self._tops > 0, self._tops, 1)
        if traces.decibels:
            # The lowest few points are antiresonances, which may run off the scale.
            levels = (shown / self._scales).compressed()
            low = np.percentile(levels[levels > 0], 2) if levels.any() else 1
            depth = np.clip(10 * np.ceil(-traces.decibels * np.log10(low) / 10), 10, _DEEPEST_DB)
            self._decades = depth / traces.decibels
        self.ax.set_xlabel(traces.axis)
        self.ax.margins(x=0)
        self._label_lanes() if lanes else self._label_axis()

    def line(self, y: np.ndarray, colors: list[str], **style: Any) -> list[Any]:
        x, y = thinned(self.traces.x, y)
        style = {"linewidth": 0.8, "marker": "o" if len(x) == 1 else ""} | style
        curves = zip(self._placed(y).T, colors, strict=True)
        return [self.ax.plot(x, curve, color=color, **style)[0] for curve, color in curves]

    def band(self, low: np.ndarray, high: np.ndarray, colors: list[str], **style: Any) -> list[Any]:
        x, low, _ = envelope(self.traces.x, low)
        high = envelope(self.traces.x, high)[2]
        style = {"alpha": 0.3, "linewidth": 0} | style
        edges = zip(self._placed(low).T, self._placed(high).T, colors, strict=True)
        return [self.ax.fill_between(x, a, b, color=color, **style) for a, b, color in edges]

    def dots(self, y: np.ndarray, shown: np.ndarray, **style: Any) -> Any:
        points, channels = np.nonzero(shown)
        return self.ax.plot(self.traces.x[points], self._placed(y)[points, channels], ".", **style)[
            0
        ]

    def _placed(self, y: np.ndarray) -> np.ndarray:
        if not self.lanes:
            return np.maximum(y, self._floor / 10) if self.traces.decibels else y
        if self.traces.decibels:
            with np.errstate(divide="ignore"):
                heights = 1 + 2 * np.log10(np.maximum(y, 0) / self._scales) / self._decades
        else:
            heights = y / self._scales
        return np.arange(y.shape[1]) - _FILL / 2 * np.clip(heights, -1, 1 / _FILL)

    @property
    def _floor(self) -> float:
        return self._scales.min() * 10**-self._decades

    def _label_axis(self) -> None:
        traces = self.traces
        self.ax.set_ylabel(
            with_unit(traces.quantity, ", ".join(dict.fromkeys(filter(None, traces.units)))),
            **PLAIN,
        )
        self.ax.grid(alpha=0.3)
        if traces.decibels:
            self.ax.set(yscale="log", ylim=(self._floor / 2, 2 * self._scales.max()))

    def _label_lanes(self) -> None:
        ax, traces, count = self.ax, self.traces, len(self._tops)
        label_rows(ax, traces.names)
        span = f"{self._decades * traces.decibels:.0f} dB" if traces.decibels else "± its top"
        ax.set_ylabel(f"{traces.quantity}; a lane spans {span}")
        ax.hlines(
            np.arange(1, count) - 0.5,
            0,
            1,
            "0.85",
            linewidth=0.5,
            transform=ax.get_yaxis_transform(),
        )
        unit = common_unit(traces.units)
        tops = [
            f"{top:.3g} {'' if unit else own}".strip()
            for top, own in zip(self._tops, traces.units, strict=True)
        ]
        note_rows(ax, tops, with_unit("Top of lane", unit))
