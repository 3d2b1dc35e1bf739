"""The noise level of each line, from its data alone."""

import numpy as np

from .path import at
from .ridge import RidgeFamily
from .system import System


def noise_variance(block: System) -> np.ndarray:
    """[line]: the variance of the noise in one response of one measurement.

    It is the mean square of the least-squares residual. Where the sources can reproduce any
    responses there is no residual, and it is the level that has the greatest evidence.
    """
    family = RidgeFamily(block)
    spare = family.factors.spare
    power = family.factors.least_residual / np.maximum(spare, 1)
    if not spare.all():
        path = family.path()
        # Of levels that are about as likely, the lowest: no noise without a sign of it.
        evidence = path.log_evidence()
        likely = evidence >= evidence.max(axis=1, keepdims=True) - 1e-6
        power = np.where(spare > 0, power, at(path.noise_power, likely.argmax(axis=1)))
    return power / block.summed
