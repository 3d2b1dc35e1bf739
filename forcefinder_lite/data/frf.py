"""Frequency response functions."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from .arrays import check_axes, frozen, sealed, spread
from .dofs import checked_labels, listing, locate, names, pick, relabel
from .frequencies import band_lines, checked_frequencies, describe_axis, resample
from .motion import motion_factors
from .signal import Signal
from .units import checked_units, conversion_factors

_LEAST_COHERENCE = 1e-4  # an error of a hundred times the FRF says all there is to say


@dataclass(frozen=True, eq=False, repr=False)
class FRF:
    """A matrix of frequency response functions: responses per unit of each source.

    Parameters
    ----------
    values : [line, response, source]
    frequencies : [line]
        In Hz, rising.
    responses, sources : optional
        Labels such as ``"101Z+"``.
    response_units, source_units : optional
        One unit, or one for each DOF.
    std : optional
        The root of the expected ``|error|²`` of each value. It broadcasts against `values`.
    coherence : [line, response] or [line, response, source], optional
        With the number of `averages`, it gives ``std = |H| √((1 − γ²) / (γ² averages))``.
    """

    values: np.ndarray
    frequencies: np.ndarray
    responses: Any = None
    sources: Any = None
    _: KW_ONLY
    response_units: Any = None
    source_units: Any = None
    std: Any = None
    coherence: Any = None
    averages: float | None = None

    def __post_init__(self) -> None:
        values = frozen(self.values, "FRFs")
        check_axes(values, "FRFs", ("line", "response", "source"))
        lines, responses, sources = values.shape
        vars(self).update(
            values=values,
            frequencies=checked_frequencies(self.frequencies, lines),
            responses=checked_labels(self.responses, responses, "responses"),
            sources=checked_labels(self.sources, sources, "sources"),
            response_units=checked_units(self.response_units, responses, "response_units"),
            source_units=checked_units(self.source_units, sources, "source_units"),
        )
        vars(self).update(self._checked_uncertainty())

    def _checked_uncertainty(self) -> dict[str, Any]:
        axes, std, coherence = "[line, response, source]", self.std, self.coherence
        if self.averages is not None and not self.averages >= 1:
            raise ValueError(f"averages must be 1 or more, got {self.averages}.")
        if coherence is not None:
            coherence = frozen(coherence, "coherence")
            coherence = coherence[:, :, None] if coherence.ndim == 2 else coherence
            coherence = spread(coherence, "coherence", self.shape, axes)
            if (coherence > 1.001).any():
                raise ValueError(f"coherence must be from 0 to 1, got {np.nanmax(coherence):g}.")
            if std is None and self.averages is None:
                raise ValueError("To give an uncertainty, coherence needs averages= as well.")
            if std is None:
                known = np.clip(coherence, _LEAST_COHERENCE, 1)
                std = np.abs(self.values) * np.sqrt((1 - known) / (known * self.averages))
        std = None if std is None else spread(std, "std", self.shape, axes)
        return {"std": std, "coherence": coherence}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        ends = []
        for labels, units in (
            (self.source_names, self.source_units),
            (self.response_names, self.response_units),
        ):
            ends.append(
                listing(labels, 4) + (f" in {listing(sorted(set(units)))}" if units else "")
            )
        return f"<FRF from {ends[0]} to {ends[1]}; {describe_axis(self.frequencies)}>"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def response_names(self) -> tuple[str, ...]:
        """The labels of the responses, or else their indices as text."""
        return names(self.responses, self.shape[1])

    @property
    def source_names(self) -> tuple[str, ...]:
        """The labels of the sources, or else their indices as text."""
        return names(self.sources, self.shape[2])

    def select(self, responses: Any = None, sources: Any = None) -> FRF:
        """Some rows and columns, by label or index. A label of the opposite sign flips its DOF."""
        responses = range(self.shape[1]) if responses is None else responses
        sources = range(self.shape[2]) if sources is None else sources
        rows, row_signs = locate(responses, self.responses, self.shape[1], "the FRF's responses")
        columns, signs = locate(sources, self.sources, self.shape[2], "the FRF's sources")
        chosen = self._indexed(
            np.s_[:, rows[:, None], columns],
            responses=relabel(self.responses, rows, responses),
            sources=relabel(self.sources, columns, sources),
            response_units=pick(self.response_units, rows),
            source_units=pick(self.source_units, columns),
        )
        return chosen.scaled(np.outer(row_signs, signs))

    def band(self, low: float, high: float) -> FRF:
        """The lines from `low` to `high` Hz, both included."""
        return self.at_lines(band_lines(self.frequencies, low, high))

    def at_lines(self, lines: slice | np.ndarray) -> FRF:
        """Some lines, by index."""
        return self._indexed(lines, frequencies=self.frequencies[lines])

    def resample(self, frequencies: Any) -> FRF:
        """Interpolate to other lines inside the band, by a cubic spline.

        That is accurate where each resonance spans several of the old lines.
        """
        old, new = self.frequencies, checked_frequencies(frequencies)
        arrays: dict[str, Any] = {
            name: resample(array, old, new, degree=3 if name == "values" else 1)
            for name, array in self._arrays().items()
        }
        return replace(self, frequencies=new, **arrays)

    def to(self, response_units: Any = None, source_units: Any = None) -> FRF:
        """The same FRFs in other units; for each side one unit, or one for each DOF."""
        factors, changes = [], {}
        sides = {
            "response_units": (response_units, self.response_names),
            "source_units": (source_units, self.source_names),
        }
        for name, (wanted, channels) in sides.items():
            old = getattr(self, name)
            if wanted is not None and not (old and all(old)):
                raise ValueError(f"Cannot convert from unknown units. Give {name}= to the FRF.")
            changes[name] = checked_units(wanted, len(channels), name) or old
            factors.append(conversion_factors(old, changes[name], channels))
        return self.scaled(np.outer(factors[0], 1 / factors[1]), **changes)

    def as_motion(self, quantity: str, *, given: str | None = None) -> FRF:
        """The FRFs to ``"displacement"``, ``"velocity"`` or ``"acceleration"``.

        The units tell what the responses are now, or else `given` does. Integration gives NaN
        at 0 Hz.
        """
        names, units = self.response_names, self.response_units
        factors, units = motion_factors(self.frequencies, units, names, quantity, given)
        return self.scaled(factors[:, :, None], response_units=units)

    def for_sources(self, sources: Signal) -> FRF:
        """The same FRFs, with their columns in the order, directions and units of `sources`."""
        frf = self.select(sources=sources.dofs) if sources.dofs and self.sources else self
        factors = conversion_factors(sources.units, frf.source_units, sources.names)
        return frf.scaled(factors, source_units=sources.units)

    def scaled(self, factors: Any, **changes: Any) -> FRF:
        """The values times `factors`, which broadcast against them, with their uncertainty."""
        if np.all(factors == 1):
            return replace(self, **changes)
        std = None if self.std is None else sealed(self.std * np.abs(factors))
        return replace(self, values=sealed(self.values * factors), std=std, **changes)

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"values": self.values, "std": self.std, "coherence": self.coherence}
        return {name: array for name, array in arrays.items() if array is not None}

    def _indexed(self, index: Any, **changes: Any) -> FRF:
        arrays: dict[str, Any] = {
            name: sealed(array[index]) for name, array in self._arrays().items()
        }
        return replace(self, **(arrays | changes))
