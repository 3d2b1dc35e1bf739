"""What the three calls return."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .model.network import Network
from .statement.operators import Order, as_operator, evaluate
from .statement.problems import Problem

if TYPE_CHECKING:
    from ..data import FRF


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A trained network.

    Attributes
    ----------
    network
        The hidden layer: ``network.frequencies[neuron, axis]`` are its weights.
    output : [feature, column]
        The weights of the output layer.
    traces
        By name, what was recorded at the start and after each step of training.
    """

    problem: Problem
    network: Network
    output: np.ndarray
    traces: Mapping[str, np.ndarray]

    def __post_init__(self) -> None:
        for value in (*vars(self).values(), *self.traces.values(), self.network.frequencies):
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @property
    def history(self) -> np.ndarray:
        """``[step]``: the loss during training."""
        return self.traces["loss"]

    def _evaluate(self, points: ArrayLike, derivative: int | Order) -> np.ndarray:
        domain = self.problem.domain
        where = domain.as_points(points)
        order = as_operator({derivative or (0,) * domain.dimension: 1}).terms[0].inner
        if len(order) != domain.dimension:
            raise ValueError(f"derivative needs a count for each axis; got {derivative!r}.")
        values = np.full((len(where), self.output.shape[1]), np.nan, self.output.dtype)
        inside = np.flatnonzero(domain.contains(where))
        for block in np.array_split(inside, len(inside) // 4096 + 1):
            features = self.network.apply(where[block], {order: np.ones(len(block))})
            values[block] = features @ self.output
        return values


@dataclass(frozen=True, eq=False, repr=False)
class Modes(Result):
    """Confirmed eigenpairs. Call it for the mode shapes, which have ``∫ |r| |u|² = 1``.

    Attributes
    ----------
    eigenvalues : [mode]
        Real unless one of them is complex. A rigid mode has exactly zero.
    errors : [mode]
        An estimate, on the safe side, of each eigenvalue's absolute error.
    residuals : [mode]
        ``‖Lu − λru‖ / ‖λru‖`` with the boundary's share, on points that training never saw.
    """

    eigenvalues: np.ndarray
    errors: np.ndarray
    residuals: np.ndarray

    def __len__(self) -> int:
        return len(self.eigenvalues)

    def __call__(self, points: ArrayLike, derivative: int | Order = 0) -> np.ndarray:
        """``[point, mode]`` at ``points[point]`` or ``[point, 2]``; NaN outside the domain."""
        return self._evaluate(points, derivative)

    def frf(
        self,
        frequencies: ArrayLike,
        responses: ArrayLike | Mapping[str, ArrayLike],
        sources: ArrayLike | Mapping[str, ArrayLike],
        *,
        damping: ArrayLike = 0.01,
        quantity: str = "displacement",
    ) -> "FRF":
        """FRFs to point forces, by modal synthesis: ``Σ u(x) u(y) / (λ − ω² + 2iζω√λ)``.

        ``L`` is the stiffness and ``r`` the mass. Modes that were not solved for are left out.

        Parameters
        ----------
        frequencies : [line]
            In Hz.
        responses, sources
            Points, or a dictionary from DOF label to point.
        damping : number or [mode]
            The ratio ζ to critical damping.
        quantity
            ``"displacement"``, ``"velocity"`` or ``"acceleration"``.
        """
        from .modal.synthesis import synthesize

        return synthesize(self, frequencies, responses, sources, damping, quantity)

    def __repr__(self) -> str:
        lines = [f"{len(self)} mode(s) from {self.network.width} neurons"]
        lines += [
            f"{x:22.14g} ± {e:.0e}" for x, e in zip(self.eigenvalues, self.errors, strict=True)
        ]
        return "\n".join(lines)


@dataclass(frozen=True, eq=False, repr=False)
class Field(Result):
    """The confirmed solution of a forced problem. Call it for its values.

    Attributes
    ----------
    error
        An estimate, on the safe side, of the largest error in solving the equation.
    residual
        ``‖Lu − f‖ / ‖f‖`` with the boundary's share, on points that training never saw.
    """

    error: float
    residual: float

    def __call__(self, points: ArrayLike, derivative: int | Order = 0) -> np.ndarray:
        """``[point]`` at ``points[point]`` or ``points[point, 2]``; NaN outside the domain."""
        return self._evaluate(points, derivative)[:, 0]

    def __repr__(self) -> str:
        return f"{type(self).__name__} from {self.network.width} neurons, ± {self.error:.0e}"


@dataclass(frozen=True, eq=False, repr=False)
class LoadEstimate(Field):
    """A field together with the load that explains the measurements.

    Attributes
    ----------
    misfit
        The root mean square of the measurements less the field.
    parameter
        The λ or rank that the regularizer used.
    """

    misfit: float
    parameter: float
    waves: Network
    wave_weights: np.ndarray
    spread: np.ndarray  # a square root of the covariance of wave_weights

    def load(self, points: ArrayLike) -> np.ndarray:
        """``[point]``: the problem's own load plus the estimated one."""
        where = self.problem.domain.as_inner_points(points)
        return evaluate(self.problem.load, where) + self.waves.features(where) @ self.wave_weights

    def load_std(self, points: ArrayLike) -> np.ndarray:
        """``[point]``: the root of the load's expected squared error, from noise and smoothing."""
        features = self.waves.features(self.problem.domain.as_inner_points(points))
        return np.linalg.norm(features @ self.spread, axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientEstimate(Field):
    """A field together with the coefficient that explains the measurements.

    Attributes
    ----------
    misfit
        The root mean square of the measurements less the field.
    coefficient, std
        Shaped like the guess: the estimate, and its standard deviation from the scatter.
    """

    misfit: float
    coefficient: np.ndarray
    std: np.ndarray

    def __repr__(self) -> str:
        return f"Coefficient {self.coefficient} ± {self.std}, with a misfit of {self.misfit:.3g}"
