"""FRFs and the kinds of measured data, with their labels and units."""

from .frf import FRF
from .signal import LineSignal, Signal
from .spectra import Spectra
from .transform import Transform

__all__ = ["FRF", "LineSignal", "Signal", "Spectra", "Transform"]
