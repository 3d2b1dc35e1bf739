"""Comparing each line with those around it."""

import numpy as np

from .system import System

_LOUD = np.log(20)  # a random spectrum passes this at one line in 75,000


def running_mean(values: np.ndarray, counted: np.ndarray, reach: int) -> np.ndarray:
    """[line]: the mean of the `counted` values within `reach` lines."""
    window, centred = np.ones(2 * reach + 1), slice(reach, reach + len(values))
    total = np.convolve(np.where(counted, values, 0), window)[centred]
    return total / np.maximum(np.convolve(counted, window)[centred], 1)


def tones(system: System, reach: int) -> np.ndarray:
    """[line]: True where the responses stand far above their neighbours, with no resonance."""
    gain, level = np.log(np.where(system.usable[:, None], system.powers, 1)).T
    excess = [x - running_mean(x, system.usable, reach) for x in (level, level - gain)]
    return system.usable & (np.minimum(*excess) > _LOUD)
