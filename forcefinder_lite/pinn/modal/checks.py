"""Is a trained set of modes the one that was asked for, and how accurate is it?

A small residual proves little: a network that skips a mode fits the others perfectly, and an
operator far from self-adjoint has false eigenvalues with tiny residuals.
"""

from collections.abc import Mapping

import numpy as np

from ..model.collocation import Collocation
from ..results import Modes
from ..statement.boundaries import Clamped, Free, Periodic, Pinned
from ..statement.problems import Problem
from ..training.widening import RESIDUAL_ALLOWANCE, Verdict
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
    if max(faults.values()) < 0.01 and _skips_a_mode(fit, features @ output, unseen):
        faults["a count of the nodes showed a skipped mode"] = 1
    if not unseen.problem.is_uniform() and _blind_spot(witness, unseen) > 0.2:
        faults["no network resolved the coefficients everywhere, so a mode may hide"] = 1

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
    misfit = np.abs(loads - unseen.density) / (
        density + np.median(density) / 10 + density.max() / 1e9
    )
    # Such a load has singularities of its own at ends and corners.
    rough = domain.bounds if domain.dimension == 1 else [c.point for c in domain.corners]
    for point in rough:
        distances = np.linalg.norm(unseen.points - point, axis=1) / domain.half_widths.max()
        misfit *= np.minimum(1, 10 * distances) ** 2
    return float(misfit.max())


def _skips_a_mode(fit: ModeFit, values: np.ndarray, unseen: Collocation) -> bool:
    """By Sturm's theorem, each mode of a string or beam has one node more than the last."""
    sign = _oscillation_sign(unseen.problem, unseen.points)
    clear = np.abs(values) > 1e-5 * np.abs(values).max(axis=0)
    # A node can hide where a mode all but vanishes.
    if (
        not sign
        or np.iscomplexobj(values)
        or (unseen.weights @ ~clear).max() > unseen.weights.sum() / 50
    ):
        return False
    levels = sign * fit.eigenvalues
    elastic = [j for j in np.argsort(levels) if abs(levels[j]) > 1e-6 * fit.scales.unit]
    nodes = np.array([np.count_nonzero(np.diff(values[clear[:, j], j] > 0)) for j in elastic])
    crossings = np.diff(np.sign(levels[elastic])) != 0  # a rigid mode may lie between
    if ((np.diff(nodes) != 1) & ~crossings).any():
        return True
    lower = sign * fit.spectrum.real < levels[elastic[:1]].sum() - 1e-3 * fit.scales.unit
    return bool(nodes[:1].any() and not lower.any())


def _oscillation_sign(problem: Problem, points: np.ndarray) -> int:
    """±1 if eigenvalues rise or fall with the number of nodes, or 0 if no theorem says so."""
    order, terms = problem.operator.order, problem.operator.terms
    parts = [part for side in problem.boundary.values() for part in side]
    string = order == 2 and not any(isinstance(part, Periodic) for part in parts)
    bending = len(terms) == 1 and (terms[0].outer == (2,) or not callable(terms[0].coefficient))
    beam = order == 4 and bending and all(isinstance(p, Clamped | Pinned | Free) for p in parts)
    if problem.domain.dimension == 2 or not (string or beam):
        return 0
    signs = np.sign(np.real(problem.expand(points)[(order,)] * problem.weigh(points)))
    return int(signs[0]) * (-1 if string else 1) if (signs == signs[0]).all() else 0
