"""A distributed load from noisy point measurements.

The load is a sum of waves. The network gives the response to each, which leaves ``X = H F``
as in any source estimation. The waves are scaled so that a small ``‖F‖`` means a smooth load.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from ...regularization import Regularizer, System, Tikhonov
from ..model.network import Network
from ..results import LoadEstimate
from ..statement.domains import Domain
from ..statement.problems import ForcedProblem
from ..training.widening import Verdict, confirm
from .forced import LoadFit, load_fits, train_and_judge


def estimate_load(
    problem: ForcedProblem,
    points: np.ndarray,
    values: np.ndarray,
    regularizer: Regularizer,
    tolerance: float,
    seed: int,
) -> LoadEstimate:
    waves, wavenumber = _waves(problem.domain, len(points))

    def influence(fit: LoadFit) -> np.ndarray:
        """``[measurement, feature of the load]``."""
        loads = fit.equations.as_load(waves.features(fit.equations.points))
        return fit.network.features(points) @ fit.layer.solve(loads)

    def attempt(fit: LoadFit, witness: LoadFit) -> Verdict[LoadEstimate]:
        matrix, unexplained = influence(witness), values[:, None] - witness.values(points)
        prior, spread, likeliest = _likeliest_prior(waves, matrix, unexplained)
        solution = regularizer.solve(System((matrix * prior)[None], unexplained[None]))
        weights = prior[:, None] * solution.sources[0]

        def extra(where: np.ndarray) -> np.ndarray:
            return waves.features(where) @ weights

        verdict = train_and_judge(replace(fit, extra=extra), replace(witness, extra=extra), None)
        estimate = LoadEstimate(
            **vars(verdict.result),
            misfit=float(np.sqrt(np.mean(np.abs(matrix @ weights - unexplained) ** 2))),
            parameter=solution.parameter[0],
            waves=waves,
            wave_weights=weights[:, 0],
            spread=np.hstack([spread, weights - likeliest]),
        )
        drift = np.linalg.norm((influence(fit) - matrix) * prior) / np.linalg.norm(matrix * prior)
        return Verdict(
            estimate, verdict.faults | {"the responses to some loads differed": float(drift)}
        )

    return confirm(load_fits(problem, seed, wavenumber), attempt, tolerance)


def _waves(domain: Domain, measurements: int) -> tuple[Network, float]:
    """A Fourier basis on twice the domain, as fine as the measurements can tell; its wavenumber."""
    most = np.clip(measurements, 16, 64) if domain.dimension == 1 else 7
    wavenumber = (most + 0.01) * np.pi / 2 / domain.half_widths.prod() ** (1 / domain.dimension)
    limits = (wavenumber * domain.half_widths / (np.pi / 2)).astype(int)
    lattice = product(*(range(-limit, limit + 1) for limit in limits))
    frequencies = np.pi / 2 * np.array([w for w in lattice if w >= (0,) * domain.dimension])
    inside = np.linalg.norm(frequencies / domain.half_widths, axis=1) <= wavenumber
    return Network(frequencies[inside], domain), wavenumber


def _likeliest_prior(
    waves: Network, matrix: np.ndarray, measured: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Matérn spectrum of greatest evidence; a root of the posterior covariance; its mean."""
    half_widths = waves.domain.half_widths
    lengths = np.linalg.norm(waves.frequencies * half_widths.max() / half_widths, axis=1).repeat(2)
    candidates = []
    for corner, decay in product(np.geomspace(1, lengths.max(), 7), (1, 2, 5)):
        prior = (1 + (lengths / corner) ** 2) ** -decay
        path = Tikhonov().factor(System((matrix * prior)[None], measured[None])).path()
        evidence = path.log_evidence()[0]
        candidates.append((evidence.max(), evidence.argmax(), prior, path))
    _, index, prior, path = max(candidates, key=lambda candidate: candidate[0])
    ridge = path.parameters[:, index]
    inverse = path.family.inverse(ridge)[0]
    unresolved = np.eye(len(prior)) - inverse @ (matrix * prior)
    spread = np.sqrt(path.noise_power[0, index]) * np.hstack([unresolved / np.sqrt(ridge), inverse])
    return prior, prior[:, None] * spread, prior[:, None] * (inverse @ measured)
