"""One impact among more candidates than sensors, when the FRFs are biased.

Spare candidates can reproduce any FRF error, so the evidence favours a crowd of false sources.
Asking instead which candidate would do alone leaves that error in the residual, where it belongs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from .band import squared
from .model import Model

_SAMPLE = 256  # lines
_AGREED = 0.9  # share of the pulse's power
_ENOUGH = 0.12**2  # relative residual at the median sensor: no more than FRFs are usually off


@dataclass(frozen=True, eq=False)
class LoneImpact:
    """The odds [source] of each candidate, and the levels [knot, source] and noise it implies."""

    odds: np.ndarray
    level: np.ndarray
    delay: float
    alive: np.ndarray  # [response]
    floor: np.ndarray  # [live response]


def overlooks_lone_impact(model: Model) -> bool:
    """Whether one candidate explains the responses, and the model's pulse has used many."""
    lone, pulse = _find(model), model.patterns[0]
    power = squared(pulse.shape / pulse.unit).sum(axis=0)
    return lone is not None and power[lone.odds.argmax()] < _AGREED * power.sum()


def focus_on_lone_impact(model: Model) -> None:
    """If one candidate explains the responses, give each a prior level by its odds of being it."""
    if lone := _find(model):
        pulse = model.patterns[0]
        pulse.level, pulse.level_is_fixed = lone.odds * lone.level, True
        pulse.delays = np.full_like(pulse.delays, lone.delay)
        _restart(model, lone)


def _find(model: Model) -> LoneImpact | None:
    band, pulse = model.band, model.patterns[0]
    sample = np.arange(0, len(band), -(-len(band) // _SAMPLE))
    alive = (~model.noise.dead & (band.measured > 0))[sample].min(axis=0)
    if not 1 < alive.sum() < len(pulse.unit):
        return None
    frfs = np.concatenate([model.frfs[line : line + 1] for line in sample])[:, alive] * pulse.unit
    loudest = squared(pulse.shape / pulse.unit).sum(axis=0).argmax()
    carrier = pulse.carrier(band.positions)[sample, loudest]
    responses = band.columns[sample][:, alive] / carrier[:, None, None]
    force, misfit, cost, floor = _fit_each(frfs, responses)
    best = cost.argmin()
    if np.median(np.median(misfit[..., best], axis=0)) > _ENOUGH:
        return None
    # The bias is much the same at all lines, so they weigh as one.
    odds = np.maximum(np.exp(cost[best] - cost), 1e-8)
    power = squared(force[np.linspace(0, len(sample) - 1, pulse.knots.count).astype(int)])
    level = np.maximum(power, 1e-6 * power[:, best, None])
    return LoneImpact(odds, level, pulse.delays[loudest], alive, floor[:, best])


def _restart(model: Model, lone: LoneImpact) -> None:
    """Forget the variances that the crowd of sources has taught."""
    level, alive = lone.level[:, lone.odds.argmax(), None], lone.alive
    sources, pulse = model.sources, model.patterns[0]
    common = np.log(1e-3 * model.knots.mean(pulse.knots.hats @ level)).T
    sources.move_to(common, np.log(lone.odds)[:, None] + np.zeros_like(sources.own))
    logs = np.log(lone.floor / model.band.response_scale[alive])
    own = np.zeros_like(model.noise.floor.own)
    own[alive] = logs[:, None] - logs.mean()
    model.noise.floor.move_to(np.full_like(common, logs.mean()), own)
    model.loud_line[:], model.loud_source[:] = 1, 1


def _fit_each(frfs: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each candidate's smooth force, relative misfit, cost a line and noise floor."""
    power, gain, window = squared(responses), squared(frfs), len(frfs) // 2
    floor, relative = 0.01 * power.mean(axis=0), 0.01
    noise = floor + relative * power
    for _ in range(8):
        pull, hold = (frfs.conj() * responses / noise).sum(axis=1), (gain / noise).sum(axis=1)
        pull, hold = (uniform_filter1d(part, window, axis=0) for part in (pull, hold))
        force = pull / np.maximum(hold, 1e-12 * hold.max())
        misfit = squared(responses - frfs * force[:, None])
        seen, share = misfit / noise, power / noise
        floor = floor * (seen / noise).sum(axis=0) / (1 / noise).sum(axis=0)
        relative = np.maximum(relative * (seen * share).sum(axis=0) / share.sum(axis=0), 1e-6)
        noise = floor + relative * power
    return force, misfit / power, (misfit / noise + np.log(noise)).sum(axis=1).mean(axis=0), floor
