"""The variances of sources and noise, and the iteration that learns them."""

from copy import deepcopy
from typing import Any

import numpy as np

from ..blocks import map_lines
from .band import Band, balance, squared
from .field import Field, Freedom, Knots, outlier_cost, outliers
from .kernels import received
from .patterns import Pattern
from .weights import Absent, Fit, Weights, fit_lines, source_power

_LINES_PER_KNOT = 40
_SOURCES = Freedom(common_step=0.5, own_step=0.08, offset=2.0)
_FLOOR = Freedom(common_step=0.3, own_step=0.1, offset=2.0)
_FRF_ERROR = Freedom(common_step=0.2, own_step=0.1, offset=1.0, level=3.0)
_USUAL_FRF_ERROR = 0.03**2
_ROUND_OFF = 1e-16  # the least noise, as a share of the response's power
_LEAST_SHARE = 1e-8  # of the power, for what the sources do on their own
_FAINT = 0.03  # gain of the FRFs, as a share of their median
_MUTED = 1e12  # the noise of a dead channel, over the power of the responses
_WARM_UP = 3  # steps before momentum and outliers of single sources, which need a fair start


class Model:
    """Everything that is learned from one band, as it stands."""

    def __init__(self, band: Band, noiseless: bool = False) -> None:
        lines, responses, _ = band.columns.shape
        self.band, self.noiseless = band, noiseless
        self.frfs, self.slopes = band.frfs, Absent()  # type: tuple[Any, Any]
        self.knots = Knots(lines, 1 + max(round(lines / _LINES_PER_KNOT), min(lines // 10, 3)))
        self.response_scale, self.source_scale = balance(band)
        self.measured = squared(band.columns).sum(axis=2)
        self._start_fields(_ROUND_OFF if noiseless else 1.0)
        self.shift: Field | None = None
        self.patterns: list[Pattern] = []
        # Like `loud_line` for all sources, factors for tones in the noise and in one source.
        self.noisy_line = np.ones((lines, 1))
        self.loud_source = np.ones((lines, len(self.source_scale)))
        # FRF error that neighbouring lines share: its relative variance, and over how many lines.
        self.bias, self.memory = 0.0, 1.0
        # Left by smoothing the FRFs: see `smoothing.smooth_frfs`.
        self.reach, self.known_share = np.zeros(lines, int), np.ones((lines, 1))
        self.scatter = np.zeros((lines, responses)), np.zeros_like(self.loud_source)
        # Noise that the estimate does without, and that its error bars allow for.
        self.possible_noise = np.zeros((lines, responses))
        self.steps = 0
        self.movement = np.full(lines, np.inf)
        self._last_sources: np.ndarray | float = 0.0

    def _start_fields(self, noise: float) -> None:
        band, knots, scale = self.band, self.knots, self.response_scale
        unit = self.receive(self.frfs, np.tile(self.source_scale, (len(band), 1))) / scale
        self.dead = np.tile(~(self.measured.any(axis=0) & unit.any(axis=0)), (len(band), 1))
        # A channel far louder or quieter than its FRFs suggest starts out as noise.
        level = (self.measured / scale).mean(axis=0)
        level /= np.median(level[level > 0])
        power = (self.measured / (scale * np.maximum(level, 1))).mean(axis=1, keepdims=True)
        self._loudness = np.maximum(power, 1)
        gain = unit.mean(axis=1, keepdims=True)
        # Where the FRFs all but vanish, the responses are more likely noise than huge sources.
        drive = np.log(power / (gain + _FAINT * np.median(gain)))
        # Lines far above their neighbours start as tones, or the noise would claim them.
        usual = knots.hats @ knots.mean(drive)
        self.loud_line = np.exp((drive - usual) * np.clip(drive - usual - 3, 0, 1))
        start = np.exp(knots.mean(drive - np.log(self.loud_line))).T
        self.sources = Field(knots, start, self.source_scale, _SOURCES)
        known = band.noise_variance is not None, band.frf_std is not None
        floor = np.exp(np.log(power / self.loud_line).mean()) * (1e-6 if known[0] else 1e-2)
        self.floor = Field(knots, noise * floor, scale, _FLOOR)
        oddness = np.log((level + 1 / np.maximum(level, 1e-2)) / 2)
        self.floor.move_to(self.floor.common, self.floor.own + oddness[:, None])
        frf_error = noise * _USUAL_FRF_ERROR * (1e-2 if known[1] else 1)
        self.frf_error = Field(knots, frf_error, np.ones(len(scale)), _FRF_ERROR)

    @property
    def spare_sensors(self) -> int:
        return np.count_nonzero(~self.dead.all(axis=0)) - len(self.source_scale)

    def receive(self, matrices: Any, power: np.ndarray) -> np.ndarray:
        """[line, response]: ``|matrices|² @ power``."""
        return map_lines(_received, matrices, power, line_bytes=4 * matrices[:1].size)

    def weights(self) -> Weights:
        """Evaluate the fields at every line."""
        independent = self.sources.values() * self.loud_line * self.loud_source
        lines, count = independent.shape
        patterns = np.empty((lines, count, len(self.patterns)), complex)
        strengths, pulse = np.empty((lines, len(self.patterns))), np.zeros((lines, count), complex)
        for k, pattern in enumerate(self.patterns):
            patterns[..., k], strengths[:, k] = pattern.shape, pattern.strength()[:, 0]
            pulse += pattern.is_pulse * pattern.shape
        power = source_power(independent, patterns, strengths, pulse)
        if self.patterns:  # fitting a pattern divides by these
            least = _LEAST_SHARE * _across(power / self.source_scale) * self.source_scale
            independent = independent + least

        self.signal = self.receive(self.frfs, power)
        floor, frf_error = self.floor.values(), self.frf_error.values() * self.signal
        noise = floor + frf_error + _ROUND_OFF * self.signal
        if self.bias:
            noise += self.bias * self.exposure(power)
        if self.band.noise_variance is not None:
            noise += self.band.noise_variance
        if self.band.frf_std is not None:
            noise += self.known_share * self.receive(self.band.frf_std, power)
        self._shares = floor / noise, frf_error / noise
        self.usual_noise = noise
        noise = noise * self.noisy_line
        if self.dead.any():
            noise = np.where(self.dead, _MUTED * self._loudness * self.response_scale, noise)
        shift = np.zeros((lines, 1)) if self.shift is None else self.shift.values()
        return Weights(independent, patterns, strengths, pulse, noise, shift)

    def exposure(self, power: np.ndarray) -> np.ndarray:
        """[line, response]: what bias scales with. It does not vanish at an antiresonance."""
        drive = _across(power / self.source_scale)
        usual_gain = np.median(_across(self.signal / self.response_scale) / drive)
        return (self.signal + drive * usual_gain * self.response_scale / len(self.signal.T)) / 2

    def fit(self, weights: Weights, *probes: Any) -> Fit:
        return fit_lines(weights, self.frfs, self.slopes, self.band.columns, *probes)

    def cost(self) -> float:
        """The negative log evidence, with a price on each outlier and each bend of a level."""
        weights = self.weights()
        misfit = self.fit(weights).cost.sum() + np.log(weights.noise).sum()
        factors = self.loud_line, self.loud_source, self.noisy_line
        price = sum(map(outlier_cost, factors)) + self.sources.roughness()
        return float(self.band.draws * misfit + price)

    def copy(self) -> "Model":
        """A model that can go its own way. It shares the data."""
        shared = self.band, self.frfs, self.slopes, self.knots
        return deepcopy(self, {id(item): item for item in shared})

    def spurious(self, weights: Weights, fit: Fit) -> np.ndarray:
        """[line, source]: the precision that scatter in the FRFs only seems to give."""
        by_response, by_source = self.scatter
        return np.vecdot(by_response, fit.free / weights.noise)[:, None] * by_source

    def step(self) -> None:
        """Fit every line, and move each variance toward what the fit saw of it."""
        weights = self.weights()
        fit = self.fit(weights)
        self._update_sources(weights, fit)
        if not self.noiseless:
            self._update_noise(fit)
        sources = weights.sources(fit.mean)
        if self.patterns:
            sources = sources + weights.pulse[..., None]
        unsure = weights.independent * (1 + 1e-12 - fit.determined[:, : sources.shape[1]])
        moved = squared(sources - self._last_sources).sum(axis=2)
        self.movement = (moved @ (1 / self.source_scale)) / (unsure @ (1 / self.source_scale))
        self._last_sources = sources
        self.steps += 1

    def _update(self, field: Field, seen: np.ndarray, expected: np.ndarray) -> None:
        field.update(seen, expected, self.band.draws / self.memory, self.steps >= _WARM_UP)

    def _update_sources(self, weights: Weights, fit: Fit) -> None:
        draws, count = self.band.draws, len(self.source_scale)
        power = squared(fit.mean).sum(axis=2)
        seen, expected = power[:, :count] / weights.independent, fit.determined[:, :count]
        if self.reach.any():
            idle = self.spurious(weights, fit) * weights.independent
            expected = np.maximum(expected - (1 - expected) * idle**2 / (1 + idle), expected / 5)
        before = self.loud_line
        self.loud_line = outliers(before, _across(seen), _across(expected), draws, lowest=1e-4)
        seen *= before / self.loud_line
        if self.steps > _WARM_UP:
            self.loud_source = outliers(self.loud_source, seen, expected, draws)
        self._update(self.sources, seen, expected)
        self.loud_line = self.sources.absorb(self.loud_line)

        for k, pattern in enumerate(self.patterns):
            seen = power[:, count + k, None] / weights.strengths[:, k, None]
            expected = fit.determined[:, count + k, None]
            pattern.loud_line = outliers(pattern.loud_line, seen, expected, draws)
            self._update(pattern.variance, seen, expected)
            pattern.loud_line = pattern.variance.absorb(pattern.loud_line)
        if self.shift is not None:
            seen = power[:, -count:] / (weights.shift * weights.power)
            self._update(self.shift, _across(seen), _across(fit.determined[:, -count:]))

    def _update_noise(self, fit: Fit) -> None:
        seen, expected = fit.misfit, fit.free
        seen[self.dead], expected[self.dead] = 0, 0
        # The sources have the first claim on a tone. Only spare sensors can show it to be noise.
        if self.steps > 2 * _WARM_UP and self.spare_sensors > 0:
            before = self.noisy_line
            self.noisy_line = outliers(before, _across(seen), _across(expected), self.band.draws)
            seen *= before / self.noisy_line
        for field, share in zip((self.floor, self.frf_error), self._shares, strict=True):
            self._update(field, share * seen, share * expected)


def _across(values: np.ndarray) -> np.ndarray:
    """[line, 1]: the sum over the members."""
    return np.einsum("ij->i", values)[:, None]


def _received(matrices: np.ndarray, power: np.ndarray) -> np.ndarray:
    return received(np.require(matrices, requirements="CW"), power)
