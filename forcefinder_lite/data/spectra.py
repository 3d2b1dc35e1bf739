"""Linear spectra."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .arrays import check_axes, frozen, sealed
from .dofs import Labels, checked_labels, listing
from .frequencies import checked_frequencies, describe_axis
from .signal import ErrorBars, LineSignal
from .units import Units, checked_units

_NOISE_AVERAGES = 16


@dataclass(frozen=True, eq=False, repr=False)
class Spectra(LineSignal):
    """Complex spectra with a common phase reference, for the time convention ``exp(+iωt)``.

    Parameters
    ----------
    values : [line, dof] or [line, dof, case]
    frequencies : [line]
        In Hz, rising.
    dofs : [dof], optional
        Labels such as ``"101Z+"``.
    units : optional
        One unit, or one for each DOF.
    """

    values: np.ndarray
    frequencies: np.ndarray
    dofs: Any = None
    units: Any = None

    def __post_init__(self) -> None:
        values = frozen(self.values, "Spectra")
        check_axes(values, "Spectra", ("line", "dof"), ("line", "dof", "case"))
        vars(self).update(
            values=values,
            frequencies=checked_frequencies(self.frequencies, len(values)),
            dofs=checked_labels(self.dofs, values.shape[1], "dofs"),
            units=checked_units(self.units, values.shape[1], "units"),
        )

    def __repr__(self) -> str:
        cases = f"; {self.shape[2]} cases" if self.values.ndim == 3 else ""
        units = f"; in {listing(sorted(set(self.units)))}" if self.units else ""
        axis = describe_axis(self.frequencies)
        return f"<Spectra of {listing(self.names, 6)}{units}{cases}; {axis}>"

    def columns(self) -> tuple[np.ndarray, None]:
        values = self.values.astype(np.result_type(self.values, np.complex64), copy=False)
        return np.atleast_3d(values), None

    def from_columns(self, columns: np.ndarray, dofs: Labels, units: Units) -> Spectra:
        values = sealed(columns) if self.values.ndim == 3 else sealed(columns)[:, :, 0]
        return Spectra(values, self.frequencies, dofs, units)

    def error_bars(self, variance: np.ndarray) -> Spectra:
        std = sealed(np.sqrt(variance))
        std = np.broadcast_to(std if self.values.ndim == 3 else std[:, :, 0], self.shape)
        return SpectraErrorBars(std, self.frequencies, self.dofs, self.units)

    def noise_floor(self) -> np.ndarray:
        from scipy.ndimage import convolve1d

        # One spectrum of noise is a poor measure of its level, so neighbouring lines help out.
        cases = np.atleast_3d(self.values).shape[2]
        window = np.ones(_NOISE_AVERAGES // cases // 2 * 2 + 1)
        power = self.channel_power() / cases
        known = np.isfinite(power)
        total, count = (
            convolve1d(x, window, axis=0) for x in (np.where(known, power, 0), 1.0 * known)
        )
        return np.sqrt(np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0))


class SpectraErrorBars(ErrorBars, Spectra):
    """The size of the error in each value of `Spectra`."""

    def as_motion(self, quantity: str, *, given: str | None = None) -> Self:
        turned = super().as_motion(quantity, given=given)
        return self.replace(values=np.abs(turned.values), units=turned.units)
