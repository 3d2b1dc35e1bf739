"""The noise of each sensor: a floor, and FRF error that grows with the response."""

import numpy as np

from .band import Band, across, receive
from .field import Field, Freedom, Knots, outliers
from .series import around
from .weights import Fit

_FLOOR = Freedom(common_step=0.3, own_step=0.1, offset=2.0)
_FRF_ERROR = Freedom(common_step=0.2, own_step=0.1, offset=1.0, level=3.0)
_USUAL_FLOOR, _USUAL_FRF_ERROR = 0.1**2, 0.03**2  # to start from, as shares of the power
_MUTED = 1e12  # the noise of a dead channel, over the power of the responses
_STRETCH = 101  # lines over which a channel is judged
ROUND_OFF = 1e-16  # the least noise, as a share of the response's power


class Noise:
    """The parts of the noise as they stand.

    Attributes
    ----------
    signal, usual : [line, response]
        From the last call of `variance`: the power that the sources cause, and the noise without
        the factors of single lines or dead channels.
    loud_line : [line, 1]
        A factor for hum and other tones that no source explains.
    bias
        The relative variance of FRF error that neighbouring lines share.
    known_share : [line, 1]
        How much of the user's FRF variance is left after smoothing.
    """

    def __init__(self, band: Band, knots: Knots, tones: np.ndarray, start: float) -> None:
        """`tones` [line, 1] are the sources' factors, and `start` scales the first guess."""
        self.band, scale = band, band.response_scale
        floor = _USUAL_FLOOR * np.exp(np.log(band.loudness / tones).mean())
        # Beside what the user has measured, more noise has to prove itself.
        floor *= 1 if band.noise_variance is None else 1e-4
        frf_error = _USUAL_FRF_ERROR * (1 if band.frf_std is None else 1e-2)
        self.floor = Field(knots, start * floor, scale, _FLOOR)
        self.frf_error = Field(knots, start * frf_error, np.ones(len(scale)), _FRF_ERROR)
        # A channel far louder or quieter than its FRFs suggest starts out as noise.
        oddness = np.log((band.excess + 1 / np.maximum(band.excess, 1e-2)) / 2)
        self.floor.move_to(self.floor.common, self.floor.own + oddness[:, None])
        self.dead = np.tile((band.excess == 0) | ~band.gain.any(axis=1), (len(band), 1))
        self.loud_line, self.known_share = np.ones((2, len(band), 1))
        self.bias = 0.0

    @property
    def spare_sensors(self) -> int:
        return int(np.count_nonzero(~self.dead.all(axis=0))) - len(self.band.source_scale)

    def variance(self, signal: np.ndarray, power: np.ndarray) -> np.ndarray:
        """[line, response], for sources of this `power`, which cause this `signal`."""
        band, self.signal = self.band, signal
        floor, frf_error = self.floor.values(), self.frf_error.values() * signal
        self.usual = floor + frf_error + ROUND_OFF * signal
        if self.bias:
            self.usual += self.bias * self.exposure(power)
        if band.noise_variance is not None:
            self.usual += band.noise_variance
        if band.frf_std is not None:
            self.usual += self.known_share * receive(band.frf_std, power)
        self._shares = floor / self.usual, frf_error / self.usual
        variance = self.usual * self.loud_line
        if self.dead.any():
            muted = _MUTED * np.maximum(band.loudness, 1) * band.response_scale
            variance[self.dead] = muted[self.dead]
        return variance

    def exposure(self, power: np.ndarray) -> np.ndarray:
        """[line, response]: what bias scales with. It does not vanish at an antiresonance."""
        drive, scale = across(power / self.band.source_scale), self.band.response_scale
        usual_gain = np.median(across(self.signal / scale) / drive) / len(scale)
        return (self.signal + drive * usual_gain * scale) / 2

    def update(self, fit: Fit, draws: float, hurry: bool, seek_tones: bool) -> None:
        seen, expected = fit.misfit, fit.free
        seen[self.dead], expected[self.dead] = 0, 0
        if seek_tones and self.spare_sensors > 0:  # only they can show a tone to be noise
            before = self.loud_line
            self.loud_line = outliers(before, across(seen), across(expected), self.band.draws)
            seen *= before / self.loud_line
        for field, share in zip((self.floor, self.frf_error), self._shares, strict=True):
            field.update(share * seen, share * expected, draws, hurry)

    def mute_dead_channels(self) -> None:
        """A channel that alone reads far less than its own misfit has lost the signal."""
        reading = around(np.minimum(self.band.measured / self.usual, 3), _STRETCH)
        self.dead |= reading < 0.1 * np.minimum(np.median(reading, axis=1, keepdims=True), 1)

    def suspects(self) -> np.ndarray:
        """[line, response]: dead, or mostly noise where the other channels are not."""
        share = around(self.usual / (self.usual + self.signal), _STRETCH)
        typical = np.median(share, axis=1, keepdims=True)
        return self.dead | ((share > 0.3) & (share * (1 - typical) > 10 * typical * (1 - share)))
