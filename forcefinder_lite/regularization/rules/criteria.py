"""Rules that weigh the misfit against the degrees of freedom that were spent on it."""

from abc import abstractmethod

import numpy as np

from ..noise import noise_variance
from ..path import Path
from .rule import Rule, log


class GCV(Rule):
    """Generalized cross-validation: minimize ``‖X − HF‖² / (responses − degrees of freedom)²``."""

    def score(self, path: Path) -> np.ndarray:
        spare = path.spare
        defined = spare > 0
        scores = log(path.residual) - 2 * log(np.where(defined, spare, 1))
        if defined.all():
            return scores
        # An exact fit scores 0/0, whose limit is the score of the next candidate.
        limit = np.take_along_axis(scores, defined.argmax(axis=1)[:, None], axis=1)
        return np.where(defined, scores, limit)


class Evidence(Rule):
    """Maximize the marginal likelihood, for Gaussian noise and sources. For Tikhonov only."""

    def score(self, path: Path) -> np.ndarray:
        return -2 * path.log_evidence()


class _InformationCriterion(Rule):
    def score(self, path: Path) -> np.ndarray:
        system = path.system
        _, responses, sources, _ = system.shape
        observations = system.draws * responses
        if system.noise is None and responses > sources:
            misfit = observations * log(path.residual)
        else:
            # An exact fit would have an infinite likelihood, so the noise level must be held.
            variance = noise_variance(system) if system.noise is None else system.noise_variance
            floor = np.finfo(float).eps ** 2 * path.residual[:, -1]
            expected = np.maximum(variance * system.summed, floor)
            with np.errstate(invalid="ignore"):
                misfit = system.draws * path.residual / expected[:, None]
            misfit = np.minimum(misfit, _HOPELESS * observations)
        return misfit + self._cost(system.draws * (responses - path.spare), observations)

    @abstractmethod
    def _cost(self, unknowns: np.ndarray, observations: float) -> np.ndarray:
        """The price of the fit. Both counts are of real numbers, so complex data count twice."""


# Keeps one very clean line from outvoting all of its neighbours when scores are pooled.
_HOPELESS = 1e2


class AIC(_InformationCriterion):
    """Akaike's criterion: minimize ``−2 log likelihood + 2k``, for k degrees of freedom."""

    def _cost(self, unknowns: np.ndarray, observations: float) -> np.ndarray:
        return 2 * unknowns


class AICc(_InformationCriterion):
    """`AIC` with the correction for a small number N of observations, ``2k(k+1) / (N−k−1)``."""

    def _cost(self, unknowns: np.ndarray, observations: float) -> np.ndarray:
        room = np.maximum(observations - unknowns - 1, 1e-2)
        return 2 * unknowns + 2 * unknowns * (unknowns + 1) / room


class BIC(_InformationCriterion):
    """Schwarz's criterion: minimize ``−2 log likelihood + k log N``, for N observations."""

    def _cost(self, unknowns: np.ndarray, observations: float) -> np.ndarray:
        return np.log(observations) * unknowns
