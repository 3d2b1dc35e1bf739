"""The order in which a model is learned."""

from copy import deepcopy

import numpy as np

from .band import Band, squared
from .frf_faults import allow_shift, smooth_frfs
from .lone_impact import LoneImpact, find_lone_impact
from .model import Model
from .pattern_fit import refit_pattern
from .pattern_search import add_pattern, find_pattern
from .patterns import Pattern
from .series import memory, roughness

_MIN_LINES = 24  # to say anything about the order of the lines
_MAX_PATTERNS = 2
_MAX_STEPS = 60
_REFITS = 12
_WARY_REFITS = 20  # a band that counts as a few lines teaches slowly
_INDIFFERENT = 8.0  # log evidence: more than a noise model gains by chance
_WANDERING = 0.1  # relative variance of the change of a pulse over the band
_SPOTLESS = 0.01**2  # white share of the power: measured data have far more
_STILL = 1e-5  # squared change of the sources from one refit to the next, over their power


def learn(band: Band) -> Model:
    """Start with independent sources, and add each further part only if the data call for it."""
    model = Model(band)
    _iterate(model, 6, 6)
    model.noise.mute_dead_channels()
    if len(band) < _MIN_LINES:
        _iterate(model, 6, _MAX_STEPS)
        return _without_noise(model) or model
    smooth_frfs(model)
    _iterate(model, 3, 3)
    allow_shift(model)
    _iterate(model, 3, 12)
    if quiet := _without_noise(model):
        return quiet
    while len(model.patterns) < _MAX_PATTERNS and not model.noise.bias:
        if (richer := _with_pattern(model)) is None:
            break
        model = richer
    _iterate(model, 0, 4 if model.patterns else _MAX_STEPS)
    if model.settled or model.patterns or model.noise.spare_sensors <= 0:
        return model
    return _without_noise(model, stuck=True) or model


def _iterate(model: Model, least: int, most: int) -> None:
    for done in range(most):
        if done >= least and model.settled:
            return
        model.step()


def _without_noise(model: Model, stuck: bool = False) -> Model | None:
    """A model with no noise, if that explains the data as well.

    Without spare sensors, clean data only bound the noise from above. Too much of it would bias
    the sources, and too little costs next to nothing, so it has to earn its place. With spare
    sensors the noise falls by itself, unless learning is `stuck`.
    """
    band = model.band
    spare = model.noise.spare_sensors
    if spare < 0 or (spare > 0 and not stuck):
        return None
    if band.noise_variance is not None or band.frf_std is not None:
        return None
    quiet = Model(band, noiseless=True)
    quiet.noise.dead = model.noise.dead
    _iterate(quiet, 8, 8)
    allowance = _INDIFFERENT
    if band.phased and len(band) >= _MIN_LINES:
        # Noise would make the exact inverse rough. If it is not, the model has taken smooth
        # sources for noise, and counted the same evidence at many lines.
        exact = quiet.estimate[..., 0] / np.sqrt(band.source_scale)
        if roughness(exact) < _SPOTLESS:
            allowance *= 4 * max(memory(exact), 1)
    # Where it matters, the noise holds back far more than a bias: never let that go.
    swollen = _power(quiet, quiet.estimate) > 2 * _power(model, model.estimate)
    if swollen or quiet.cost() - model.cost() > allowance:
        return None
    quiet.possible_noise = model.weights().noise
    return quiet


def _with_pattern(model: Model) -> Model | None:
    """A copy with one more pattern, if there is one that is worth its parameters."""
    if (pattern := find_pattern(model)) is None:
        return None
    richer, doubt = _fit_pattern(model, pattern, wary=False)
    lone = find_lone_impact(model, pattern) if pattern.is_pulse else None
    if pattern.is_pulse and (doubt > 0.5 or _hides_bias(richer, lone)):
        # Start afresh, since that fit has followed the bias. Keep only the delays it is sure of.
        pattern.adopt_delays(richer.patterns[0])
        richer, _ = _fit_pattern(model, pattern, wary=True, lone=lone)
        if richer.noise.bias:  # its noise is set high on purpose: the evidence cannot judge it
            return richer
    # Flaws of the FRFs also look like a faint pattern, and most of all when they have shifted.
    price = 2 * richer.patterns[-1].parameters
    price += (1.0 if model.shift else 0.1) * len(model.band) * model.band.draws
    return richer if model.cost() - richer.cost() > price else None


def _hides_bias(model: Model, lone: LoneImpact | None) -> bool:
    """Spare sources leave no residual to judge. Bias then shows as a restless or crowded pulse."""
    pulse = model.patterns[0]
    wanders = pulse.drift * (pulse.knots.count - 1) > _WANDERING
    return model.noise.spare_sensors < 0 and (wanders or bool(lone and not lone.agrees_with(pulse)))


def _fit_pattern(
    model: Model, pattern: Pattern, wary: bool, lone: LoneImpact | None = None
) -> tuple[Model, float]:
    """A copy of the model with this pattern, and the doubt about the FRFs that remains."""
    model, pattern = model.copy(), deepcopy(pattern)
    add_pattern(model, pattern)
    if lone:
        lone.impose(model)
    for done in range(1, _WARY_REFITS + 1):
        before = model.estimate
        doubt = max(refit_pattern(model, which, wary) for which in range(len(model.patterns)))
        _iterate(model, 2, 2)
        still = _power(model, model.estimate - before) < _STILL * _power(model, before)
        if lone and done >= _REFITS // 2:
            break
        if not wary and (done >= _REFITS or (done >= _REFITS // 2 and still)):
            break
    return model, doubt


def _power(model: Model, sources: np.ndarray) -> float:
    return float(squared(sources).sum(axis=(0, 2)) @ (1 / model.band.source_scale))
