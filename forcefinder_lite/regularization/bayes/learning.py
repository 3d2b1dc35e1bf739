"""The order in which a model is learned, and what is kept of it."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from .band import Band
from .coherence import add_pattern, find_pattern, refit_pattern
from .frf_faults import allow_shift, smooth_frfs
from .lone_impact import focus_on_lone_impact
from .model import Model

_MIN_LINES = 24  # to say anything about the order of the lines
_MAX_PATTERNS = 2
_REFITS = 12
_REFITS_WITH_BIAS = 20  # a band that counts as a few lines teaches slowly
_INDIFFERENT = 3.0  # log evidence
_SETTLED = 1e-4  # mean squared step of the sources, over their variance


def learn(band: Band) -> Model:
    """Start with independent sources, and add each further part only if the data call for it."""
    model = Model(band)
    _iterate(model, 6, 6)
    _mute_dead_channels(model)
    if len(band) < _MIN_LINES:
        _iterate(model, 6, 60)
        return _without_noise(model) or model
    smooth_frfs(model)
    _iterate(model, 3, 3)
    allow_shift(model)
    _iterate(model, 3, 12)
    if quiet := _without_noise(model):
        return quiet
    while len(model.patterns) < _MAX_PATTERNS and not model.bias:
        richer = _with_pattern(model)
        if richer is None:
            break
        model = richer
    _iterate(model, 0, 8 if model.patterns else 40)
    return model


def _with_pattern(model: Model) -> Model | None:
    """A copy with one more pattern, if there is one that is worth its parameters."""
    weights = model.weights()
    fit = model.fit(weights)
    if (pattern := find_pattern(model, weights, fit)) is None:
        return None
    richer = model.copy()
    add_pattern(richer, pattern)
    for done in range(_REFITS_WITH_BIAS):
        if done >= _REFITS and (not richer.bias or pattern.level_is_fixed):
            break
        if done == _REFITS // 3 and richer.bias:
            focus_on_lone_impact(richer)
        for which in range(len(richer.patterns)):
            refit_pattern(richer, which)
        _iterate(richer, 2, 2)
    if richer.bias:  # its noise is set high on purpose, so the evidence cannot judge it
        return richer
    gain = model.cost() - richer.cost()
    return richer if gain > 2 * pattern.parameters else None


def _iterate(model: Model, least: int, most: int) -> None:
    for done in range(most):
        if done >= least and np.minimum(model.movement, 1).mean() < _SETTLED:
            return
        model.step()


def _mute_dead_channels(model: Model) -> None:
    """A channel that reads far less than its own misfit has lost the signal."""
    model.dead |= _locally(model.measured / model.usual_noise) < 0.1


def suspects(model: Model) -> np.ndarray:
    """[line, response]: dead, or mostly noise where the other channels are not."""
    noise = _locally(model.usual_noise / (model.usual_noise + model.signal))
    typical = np.median(noise, axis=1, keepdims=True)
    return model.dead | ((noise > 0.3) & (noise * (1 - typical) > 10 * typical * (1 - noise)))


def _locally(values: np.ndarray) -> np.ndarray:
    return uniform_filter1d(values, 101, axis=0)


def _without_noise(model: Model) -> Model | None:
    """A copy with next to no noise, if that explains the data as well.

    Without spare sensors, clean data only bound the noise from above. Too much of it would bias
    the sources, and too little costs next to nothing, so it has to earn its place.
    """
    band = model.band
    if model.spare_sensors or band.noise_variance is not None or band.frf_std is not None:
        return None
    quiet = Model(band, noiseless=True)
    _iterate(quiet, 8, 8)
    loss = quiet.cost() - model.cost()
    if loss > _INDIFFERENT:
        return None
    quiet.possible_noise = model.weights().noise
    return quiet
