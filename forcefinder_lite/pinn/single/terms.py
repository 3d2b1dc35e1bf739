"""The terms of the loss that `search` minimizes. Each is ``weight`` times a sum of squares.

All are free of units: λ is measured in gaps between eigenvalues, and ``u`` by its own norm.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..model.collocation import Collocation
from ..results import Modes
from .jets import Jet


@dataclass(frozen=True)
class Trial:
    """An eigenpair in training, as the terms see it."""

    equations: Collocation
    values: Jet  # u at the interior points
    rows: Jet  # (L − σr) u and the boundary conditions, as `equations` scales them
    eigenvalue: Jet
    spacing: float  # between eigenvalues hereabouts
    above: float  # c
    lead: float  # an estimate of |λ| − c at the goal

    @property
    def shares(self) -> np.ndarray:
        """Quadrature weights for a mean that is weighted by ``|r|``."""
        return self.equations.masses / self.equations.masses.sum()

    @property
    def mean_square(self) -> Jet:
        return self.values.squared_modulus().sums(self.shares)

    @property
    def load(self) -> Jet:
        """``r u``, scaled like `rows`."""
        return self.values * (self.equations.row_scale * self.equations.density)

    def normalized(self, rows: Jet) -> Jet:
        """Dividing by the norm inside the loss is what leaves no reward for ``u = 0``."""
        size = self.load.squared_modulus().sums(np.ones(len(self.shares)))
        return rows * (size**-0.5 * (1 / self.spacing))


@dataclass(frozen=True)
class LossTerm(ABC):
    weight: float = field(default=1.0, kw_only=True)

    # A term that steers does not vanish at an eigenpair. It is dropped for the last stage.
    steers: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not 0 <= self.weight < np.inf:
            raise ValueError(f"A term's weight must be zero or more; got {self.weight!r}.")

    @abstractmethod
    def residuals(self, trial: Trial) -> Jet:
        """What is squared and summed."""


class ResidualLoss(LossTerm):
    """``‖Lu − λru‖²`` inside the domain."""

    def residuals(self, trial: Trial) -> Jet:
        inside = trial.rows[: len(trial.shares)]
        return trial.normalized(inside - trial.load * (trial.eigenvalue - trial.equations.shift))


class BoundaryLoss(LossTerm):
    """The squared misfit of the boundary conditions."""

    def residuals(self, trial: Trial) -> Jet:
        return trial.normalized(trial.rows[len(trial.shares) :])


@dataclass(frozen=True)
class NormLoss(LossTerm):
    """``(1 − ‖u‖ₚ)²``, where ``‖u‖ₚᵖ`` is the mean of ``|u|ᵖ``, weighted by ``|r|``."""

    p: float = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.p <= 100:
            raise ValueError(f"p must lie between 1 and 100; got {self.p!r}.")

    def residuals(self, trial: Trial) -> Jet:
        powers = trial.values.squared_modulus() ** (self.p / 2)
        return powers.sums(trial.shares) ** (1 / self.p) - 1


class RayleighLoss(LossTerm):
    """``|λ − ⟨u, Lu⟩ / ⟨u, ru⟩|²``, which ties λ to the Rayleigh quotient."""

    def residuals(self, trial: Trial) -> Jet:
        equations, conjugate = trial.equations, trial.values.conj()
        weights = equations.weights / equations.row_scale
        energy = (conjugate * trial.rows[: len(weights)]).sums(weights)
        quotient = energy * (conjugate * trial.load).sums(weights) ** -1 + equations.shift
        return (trial.eigenvalue - quotient) * (1 / trial.spacing)


@dataclass(frozen=True)
class OrthogonalityLoss(LossTerm):
    """The squared overlaps with ``known`` modes, which the search then passes over.

    It suits self-adjoint problems only, and takes one result or a list of them.
    """

    known: Modes | list[Modes]

    def shapes(self, points: np.ndarray) -> np.ndarray:
        """``[point, mode]``."""
        results = [self.known] if isinstance(self.known, Modes) else self.known
        return np.hstack([np.empty((len(points), 0)), *(modes(points) for modes in results)])

    def residuals(self, trial: Trial) -> Jet:
        shapes = self.shapes(trial.equations.points)
        shapes = shapes / np.sqrt(trial.shares @ np.abs(shapes) ** 2)
        return trial.values.sums(shapes.conj().T * trial.shares) * trial.mean_square**-0.5


@dataclass(frozen=True)
class Driver(LossTerm):
    """``exp((c − |λ|) / alpha)``, which pushes ``|λ|`` up from ``c``.

    ``alpha`` has the unit of λ. By default it is an estimate of the way that λ has to go.
    """

    alpha: float | None = None
    steers = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha is not None and not 0 < self.alpha < np.inf:
            raise ValueError(f"alpha must be a positive number; got {self.alpha!r}.")

    def residuals(self, trial: Trial) -> Jet:
        excess = trial.eigenvalue.squared_modulus() ** 0.5 - trial.above
        exponent = excess * (-0.5 / (self.alpha or trial.lead))
        return Jet(np.minimum(exponent.value, 50), exponent.slope).exp()


class SmallEigenvaluePenalty(LossTerm):
    """``1 / |λ|²``."""

    steers = True

    def residuals(self, trial: Trial) -> Jet:
        return (trial.eigenvalue * (1 / trial.spacing)).squared_modulus() ** -0.5


class SmallSolutionPenalty(LossTerm):
    """``1 / mean(|u|²)``."""

    steers = True

    def residuals(self, trial: Trial) -> Jet:
        return trial.mean_square**-0.5
