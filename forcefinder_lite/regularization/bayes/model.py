"""The variances of the sources, and one step of learning them and the noise."""

from copy import deepcopy
from typing import Any

import numpy as np

from .band import Band, across, receive, squared
from .field import Field, Freedom, Knots, outlier_cost, outliers
from .noise import ROUND_OFF, Noise
from .patterns import Pattern
from .weights import Absent, Fit, Weights, fit_lines, source_power

_LINES_PER_KNOT = 40
_SOURCES = Freedom(common_step=0.5, own_step=0.08, offset=2.0)
_LEAST_SHARE = 1e-8  # of the power, for what the sources do on their own
_FAINT = 0.03  # gain of the FRFs, as a share of their median
_SETTLED = 2e-4  # mean squared step of the sources, over their variance
_NOTICEABLE = 0.2**2  # squared step of the sources, over their power
_WARM_UP = 3  # steps before momentum and outliers of single sources, which need a fair start


class Model:
    """Everything that is learned from one band, as it stands.

    Attributes
    ----------
    frfs, slopes : [line, response, source], to be read in slices
        The FRFs, smoothed over `reach` lines each way, and their slopes if they may `shift`.
    scatter : [line, response] and [line, source]
        Their product is the variance of the scatter that smoothing has left.
    loud_line : [line, 1], loud_source : [line, source]
        Factors on the smooth variances, for tones in all sources and in one.
    memory
        How many lines count as one, because they share their FRF error.
    possible_noise : [line, response]
        Noise that the estimate does without, and that its error bars allow for.
    settled
        Whether the last step of the sources was negligible beside their error bars.
    restless : [line]
        Where that step was larger than the error bars, and large enough to matter.
    """

    def __init__(self, band: Band, noiseless: bool = False) -> None:
        lines = len(band)
        self.band, self.noiseless = band, noiseless
        self.knots = Knots(lines, 1 + max(round(lines / _LINES_PER_KNOT), min(lines // 10, 3)))
        self.sources, self.loud_line = _first_guess(band, self.knots)
        self.loud_source = np.ones((lines, len(band.source_scale)))
        self.patterns: list[Pattern] = []
        self.noise = Noise(band, self.knots, self.loud_line, ROUND_OFF if noiseless else 1.0)
        self.possible_noise = np.zeros_like(band.measured)
        self.memory = 1.0

        self.frfs, self.reach = band.frfs, np.zeros(lines, int)
        self.scatter = np.zeros_like(band.measured), np.zeros_like(self.loud_source)
        self.slopes: Any = Absent()
        self.shift: Field | None = None

        self.steps, self.settled = 0, False
        self.restless = np.ones(lines, bool)
        self.estimate: Any = 0.0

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
            scale = self.band.source_scale
            independent = independent + _LEAST_SHARE * across(power / scale) * scale
        noise = self.noise.variance(receive(self.frfs, power), power)
        shift = np.zeros((lines, 1)) if self.shift is None else self.shift.values()
        return Weights(independent, patterns, strengths, pulse, noise, shift)

    def fit(self, weights: Weights) -> Fit:
        return fit_lines(weights, self.frfs, self.slopes, self.band.columns)

    def cost(self) -> float:
        """The negative log evidence, with a price on each outlier and each bend of a level."""
        weights = self.weights()
        misfit = self.fit(weights).cost.sum() + np.log(weights.noise).sum()
        factors = self.loud_line, self.loud_source, self.noise.loud_line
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
        draws, hurry = self.band.draws / self.memory, self.steps >= _WARM_UP
        self._update_sources(weights, fit, draws, hurry)
        noise_is_falling = fit.misfit.sum() < fit.free.sum() / 2
        if not self.noiseless:  # the sources have the first claim on a tone
            self.noise.update(fit, draws, hurry, seek_tones=self.steps > 2 * _WARM_UP)

        estimate, unit = weights.sources(fit.mean), 1 / self.band.source_scale
        if self.patterns:
            estimate = estimate + weights.pulse[..., None]
        determined = fit.determined[:, : len(unit)]
        unsure = weights.independent * (1 + 1e-12 - determined)
        moved, power = (squared(x).sum(axis=2) @ unit for x in (estimate - self.estimate, estimate))
        movement = moved / (unsure @ unit)
        # The less the data determine, the more the steps creep, and the smaller they must get.
        still = np.minimum(movement, 1).mean() <= _SETTLED * determined.mean() ** 3
        self.settled = bool(still and not noise_is_falling)
        self.restless = (movement > 1) & (moved > _NOTICEABLE * (power + power.mean()))
        self.estimate = estimate
        self.steps += 1

    def _update_sources(self, weights: Weights, fit: Fit, draws: float, hurry: bool) -> None:
        each, count = self.band.draws, len(self.band.source_scale)
        power = squared(fit.mean).sum(axis=2)
        seen, expected = power[:, :count] / weights.independent, fit.determined[:, :count]
        if self.reach.any():  # scatter opens directions in which no source can be seen
            idle = self.spurious(weights, fit) * weights.independent
            expected = np.maximum(expected - (1 - expected) * idle**2 / (1 + idle), expected / 5)
        before = self.loud_line
        self.loud_line = outliers(before, across(seen), across(expected), each, lowest=1e-4)
        seen *= before / self.loud_line
        if self.steps > _WARM_UP:
            self.loud_source = outliers(self.loud_source, seen, expected, each)
        self.sources.update(seen, expected, draws, hurry)
        self.loud_line = self.sources.absorb(self.loud_line)

        for k, pattern in enumerate(self.patterns):
            seen = power[:, count + k, None] / weights.strengths[:, k, None]
            expected = fit.determined[:, count + k, None]
            pattern.loud_line = outliers(pattern.loud_line, seen, expected, each)
            pattern.variance.update(seen, expected, draws, hurry)
            pattern.loud_line = pattern.variance.absorb(pattern.loud_line)
        if self.shift is not None:
            seen = power[:, -count:] / (weights.shift * weights.power)
            self.shift.update(across(seen), across(fit.determined[:, -count:]), draws, hurry)


def _first_guess(band: Band, knots: Knots) -> tuple[Field, np.ndarray]:
    """Sources that contribute equally to the responses, and their factors for tones."""
    signal = receive(band.frfs, np.tile(band.source_scale, (len(band), 1)))
    gain = (signal / band.response_scale).mean(axis=1, keepdims=True)
    # Where the FRFs all but vanish, the responses are more likely noise than huge sources.
    drive = np.log(band.loudness / (gain + _FAINT * np.median(gain)))
    # Lines far above their neighbours start as tones, or the noise would claim them.
    above = drive - knots.hats @ knots.mean(drive)
    tones = above * np.clip(above - 3, 0, 1)
    start = np.exp(knots.mean(drive - tones)).T
    return Field(knots, start, band.source_scale, _SOURCES), np.exp(tones)
