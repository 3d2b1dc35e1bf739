"""Modes to FRFs."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ...data import FRF
from ...data.frequencies import checked_frequencies
from ..results import Modes
from ..statement.problems import Eigenproblem
from .eigen import solve

QUANTITIES = ("displacement", "velocity", "acceleration")


def synthesize(
    modes: Modes,
    frequencies: ArrayLike,
    responses: ArrayLike | Mapping[str, ArrayLike],
    sources: ArrayLike | Mapping[str, ArrayLike],
    damping: ArrayLike,
    quantity: str,
) -> FRF:
    """See `Modes.frf`."""
    if quantity not in QUANTITIES:
        raise ValueError(f"quantity must be one of {QUANTITIES}; got {quantity!r}.")
    ratios = np.asarray(damping, dtype=float)
    if ratios.shape not in ((), (len(modes),)) or not (np.isfinite(ratios) & (ratios >= 0)).all():
        raise ValueError(
            f"damping must be a ratio, zero or more, or one for each of the {len(modes)} modes; "
            f"got {damping!r}."
        )
    _require_structure(modes)
    hertz = checked_frequencies(np.atleast_1d(frequencies))
    omega, eigenvalues = 2 * np.pi * hertz[:, None], modes.eigenvalues
    stiffness = eigenvalues - omega**2 + 2j * ratios * omega * np.sqrt(eigenvalues.real)
    if not stiffness.all():
        raise ValueError(
            f"The response is infinite at {hertz[~stiffness.all(axis=1)][0]:g} Hz, where a rigid "
            "or undamped mode lies; leave that line out."
        )
    (outputs, response_labels), (inputs, source_labels) = (
        _shapes(modes, places) for places in (responses, sources)
    )
    participation = np.linalg.solve(_masses(modes), inputs.T)
    gains = (1j * omega) ** QUANTITIES.index(quantity) / stiffness
    values = outputs @ (gains[:, :, None] * participation)
    return FRF(values, hertz, responses=response_labels, sources=source_labels)


def _shapes(
    modes: Modes, places: ArrayLike | Mapping[str, ArrayLike]
) -> tuple[np.ndarray, list[str] | None]:
    labels, points = (
        (list(places), list(places.values())) if isinstance(places, Mapping) else (None, places)
    )
    return modes(modes.problem.domain.as_inner_points(points)), labels


def _masses(modes: Modes) -> np.ndarray:
    """``∫ r uᵢ uⱼ``, with no conjugate: a complex stiffness is symmetric, not Hermitian."""
    domain = modes.problem.domain
    band = (1.5 * np.abs(modes.network.frequencies).max(axis=0) + 30) / domain.half_widths
    points, weights = domain.interior(band)
    shapes = modes(points)
    return shapes.T @ ((weights * modes.problem.weigh(points))[:, None] * shapes)


def _require_structure(modes: Modes) -> None:
    if (modes.eigenvalues.real < 0).any():
        raise ValueError(
            f"λ = ω² cannot be negative, and one is {modes.eigenvalues.real.min():g}; "
            "check the operator's sign: a string is {2: -tension}."
        )
    assert isinstance(modes.problem, Eigenproblem)
    sample = modes if len(modes) >= 4 else solve(modes.problem, 4, tolerance=1e-3)
    sizes = np.abs(sample.eigenvalues)
    coupling = _masses(sample) * (sample.eigenvalues[:, None] - sample.eigenvalues)
    allowed = 1e-4 * (sizes[:, None] + sizes) * (1 + 1e5 * sample.residuals.max())
    if (np.abs(coupling) > allowed).any():
        raise ValueError(
            "Modal synthesis needs a symmetric problem, and these modes are not orthogonal in the "
            "weight r; write the operator as the forces on the structure, such as "
            "derivative(2, {2: EI}), with the mass as the weight."
        )
