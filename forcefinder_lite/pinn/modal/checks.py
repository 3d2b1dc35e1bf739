"""Is a trained set of modes the one that was asked for, and how accurate is it?

A small residual proves little: a network that skips a mode fits the others perfectly, and an
operator far from self-adjoint has false eigenvalues with tiny residuals.
"""

from collections.abc import Mapping

import numpy as np

from ..model.collocation import Collocation
from ..results import Modes
from ..training.widening import RESIDUAL_ALLOWANCE, Verdict
from .nodes import skips_a_mode
from .spectrum import ModeFit


def judge(fit: ModeFit, witness: ModeFit, history: Mapping[str, np.ndarray]) -> Verdict[Modes]:
    """Check ``fit`` on unseen points and against a wider network that shares nothing with it."""
    unseen = witness.equations.refined()
    eigenvalues, residuals = fit.eigenvalues, fit.residuals_on(unseen)
    magnitudes = fit.magnitudes(eigenvalues)

    # By distance, so that a tie may go either way while a skipped mode shows.
    ranks = np.abs(fit.distance(eigenvalues) - fit.distance(witness.eigenvalues))
    gaps = np.abs(eigenvalues[:, None] - witness.spectrum).min(axis=1)
    disagreement = 3 * np.maximum(ranks, gaps) / magnitudes
    # The two can agree by chance, within what the witness's own residual leaves open.
    doubt = witness.conditions * (witness.residuals_on(unseen) / 10 + 3e-14)
    errors = (disagreement + disagreement.max() / 10 + doubt) * magnitudes

    features = fit.network.features(unseen.points)
    output = _tidy(fit, features, unseen, residuals * magnitudes + errors)
    faults = {
        "a wider network found other eigenvalues": (errors / magnitudes).max(),
        "the equation failed between the training points": residuals.max() / RESIDUAL_ALLOWANCE,
    }
    if max(faults.values()) < 0.01 and skips_a_mode(fit, features @ output, unseen):
        faults["a count of the nodes showed a skipped mode"] = 1
    if not unseen.problem.is_uniform() and _blind_spot(witness, unseen) > 0.2:
        faults["no network resolved the coefficients everywhere, so a mode may hide"] = 1

    # Round-off is common to both networks, and no widening removes it.
    errors = errors + 3 * witness.conditions * np.minimum(residuals, 1e-11) * magnitudes
    # What cannot be told from zero, or from a real number, is reported as one.
    settled = np.where(np.abs(eigenvalues) <= errors, 0, eigenvalues)
    settled = settled.real if (np.abs(settled.imag) <= errors).all() else settled
    modes = Modes(
        problem=unseen.problem,
        network=fit.network,
        output=output,
        traces=history,
        eigenvalues=settled,
        errors=errors + np.abs(settled - eigenvalues),
        residuals=residuals,
    )
    return Verdict(modes, faults)


def _tidy(fit: ModeFit, features: np.ndarray, unseen: Collocation, noise: np.ndarray) -> np.ndarray:
    """Output weights for modes of unit mass and a settled sign, orthogonal where they can be."""
    mass, output = unseen.masses, fit.output.copy()
    values = features @ output
    for j, eigenvalue in enumerate(fit.eigenvalues):
        size = np.sqrt(mass @ np.abs(values[:, j]) ** 2)
        if size == 0:
            continue
        overlaps = values[:, :j].conj().T @ (mass * values[:, j])
        # Mixing in another mode adds the gap between their eigenvalues to the residual.
        harm = np.abs(overlaps * (fit.eigenvalues[:j] - eigenvalue))
        harmless = (harm <= size * (noise[:j] + noise[j])) & (np.abs(overlaps) < 0.999999 * size)
        output[:, j] -= output[:, :j] @ (overlaps * harmless)
        shape = features @ output[:, j]
        first = shape[np.argmax(np.abs(shape) > 0.3 * np.abs(shape).max())]
        factor = np.abs(first) / first / np.sqrt(mass @ np.abs(shape) ** 2)
        output[:, j], values[:, j] = factor * output[:, j], factor * shape
    return output


def _blind_spot(witness: ModeFit, unseen: Collocation) -> float:
    """The worst local residual under a uniform load.

    A mode trapped in a narrow well leaves no trace in the others, so any two networks that are
    too coarse for it agree. A uniform load reaches into the well.
    """
    own, domain = witness.equations, unseen.problem.domain
    output = witness.layer.solve(own.as_load(np.ones((len(own.points), 1))))[:, 0]
    loads = unseen.blocks[0].apply(witness.network, None) @ output / unseen.row_scale
    density = np.abs(unseen.density)
    floor = np.median(density[density > 0]) / 10
    misfit = np.abs(loads - unseen.density) / (density + floor)
    # Such a load has singularities of its own at ends and corners.
    rough = domain.bounds if domain.dimension == 1 else [c.point for c in domain.corners]
    for point in rough:
        distances = np.linalg.norm(unseen.points - point, axis=1) / domain.half_widths.max()
        misfit *= np.minimum(1, 10 * distances) ** 2
    return float(misfit.max())
