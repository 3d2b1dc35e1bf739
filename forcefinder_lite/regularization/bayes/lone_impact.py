"""One impact among more candidates than sensors, when the FRFs are biased.

Spare candidates can reproduce any FRF error, so the evidence favours a crowd of false sources.
Asking instead which candidate would do alone leaves that error in the residual, where it belongs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from .band import squared
from .model import Model
from .patterns import Pattern
from .series import Periodogram

_SAMPLE = 256  # lines
_AGREED = 0.99  # share of the pulse's power
_ENOUGH = 0.12**2  # relative residual at the median sensor: no more than FRFs are usually off


@dataclass(frozen=True, eq=False)
class LoneImpact:
    """Each candidate's odds of being the one, and the level that it would have."""

    odds: np.ndarray  # [source]
    level: np.ndarray  # [source]
    delay: float
    alive: np.ndarray  # [response]
    floor: np.ndarray  # [live response]: the noise under the best candidate

    def agrees_with(self, pulse: Pattern) -> bool:
        power = squared(pulse.shape / pulse.unit).sum(axis=0)
        return bool(power[self.odds.argmax()] > _AGREED * power.sum())

    def impose(self, model: Model) -> None:
        """Fix the levels of the model's pulse, and forget what the crowd of sources has taught."""
        pulse, sources, floor = model.patterns[0], model.sources, model.noise.floor
        pulse.level[:], pulse.level_is_fixed = self.odds * self.level, True
        pulse.delays = np.full_like(pulse.delays, self.delay)
        common = np.full_like(sources.common, np.log(1e-3 * self.level[self.odds.argmax()]))
        sources.move_to(common, np.log(self.odds)[:, None] + np.zeros_like(sources.own))
        logs = np.log(self.floor / model.band.response_scale[self.alive])
        own = np.zeros_like(floor.own)
        own[self.alive] = logs[:, None] - logs.mean()
        floor.move_to(np.full_like(common, logs.mean()), own)
        model.loud_line[:], model.loud_source[:] = 1, 1


def find_lone_impact(model: Model, pulse: Pattern) -> LoneImpact | None:
    """The candidates' odds, if there are more of them than sensors and one of them would do."""
    band = model.band
    sample = np.arange(0, len(band), -(-len(band) // _SAMPLE))
    alive = (~model.noise.dead & (band.measured > 0))[sample].min(axis=0)
    if not 1 < alive.sum() < len(pulse.unit):
        return None
    frfs = np.concatenate([model.frfs[line : line + 1] for line in sample])[:, alive] * pulse.unit
    estimate = model.estimate[..., 0] / pulse.unit
    spectra = Periodogram(estimate, band.positions)
    delay = spectra.delays[(squared(estimate).sum(axis=0) @ spectra.power).argmax()]
    positions = band.positions[sample]
    responses = band.columns[sample][:, alive] * np.exp(-1j * delay * positions)[:, None, None]
    spectrum = np.ones(len(sample), complex)
    for _ in range(3):  # each round takes more of the delay and the roll-off out of the fit
        force, misfit, cost, floor = _fit_each(frfs * spectrum[:, None, None], responses)
        best = cost.argmin()
        force = force * spectrum[:, None]
        spectrum = force[:, best]
    if not np.median(np.median(misfit[..., best], axis=0)) < _ENOUGH:
        return None
    # The bias is much the same at all lines, so they weigh as one.
    odds = np.maximum(np.exp(cost[best] - cost), 1e-8)
    level = squared(force).mean(axis=0)
    delay += np.polyfit(positions, np.unwrap(np.angle(spectrum)), 1)[0]
    return LoneImpact(odds, np.maximum(level, 1e-6 * level[best]), delay, alive, floor[:, best])


def _fit_each(frfs: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each candidate's smooth force, relative misfit, cost a line and noise floor."""
    power, gain, window = squared(responses), squared(frfs), len(frfs) // 2
    floor, relative = 0.01 * power.mean(axis=0), 0.01
    noise = floor + relative * power
    for _ in range(8):
        pull, hold = (frfs.conj() * responses / noise).sum(axis=1), (gain / noise).sum(axis=1)
        pull, hold = (uniform_filter1d(part, window, axis=0) for part in (pull, hold))
        force = pull / np.maximum(hold, 1e-12 * hold.max() or 1)
        misfit = squared(responses - frfs * force[:, None])
        seen, share = misfit / noise, power / noise
        floor = floor * (seen / noise).sum(axis=0) / (1 / noise).sum(axis=0)
        relative = np.maximum(relative * (seen * share).sum(axis=0) / share.sum(axis=0), 1e-6)
        noise = floor + relative * power
    return force, misfit / power, (misfit / noise + np.log(noise)).sum(axis=1).mean(axis=0), floor
