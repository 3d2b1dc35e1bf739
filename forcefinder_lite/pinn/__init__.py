"""Eigenpairs and forced solutions of differential equations, by physics-informed networks."""

from .loaded.fitting import fit
from .modal.eigen import solve
from .results import CoefficientEstimate, Field, LoadEstimate, Modes
from .single.searching import DEFAULT_TERMS, search
from .single.terms import (
    BoundaryLoss,
    Driver,
    NormLoss,
    OrthogonalityLoss,
    RayleighLoss,
    ResidualLoss,
    SmallEigenvaluePenalty,
    SmallSolutionPenalty,
)
from .statement.boundaries import (
    Clamped,
    Condition,
    Dirichlet,
    Free,
    Neumann,
    Periodic,
    Pinned,
    Robin,
)
from .statement.domains import Disc, Interval
from .statement.operators import biharmonic, derivative, laplacian
from .statement.polygons import Polygon, Rectangle
from .statement.problems import Eigenproblem, ForcedProblem
from .training.widening import ConvergenceError

__all__ = [
    "DEFAULT_TERMS",
    "BoundaryLoss",
    "Clamped",
    "CoefficientEstimate",
    "Condition",
    "ConvergenceError",
    "Dirichlet",
    "Disc",
    "Driver",
    "Eigenproblem",
    "Field",
    "ForcedProblem",
    "Free",
    "Interval",
    "LoadEstimate",
    "Modes",
    "Neumann",
    "NormLoss",
    "OrthogonalityLoss",
    "Periodic",
    "Pinned",
    "Polygon",
    "RayleighLoss",
    "Rectangle",
    "ResidualLoss",
    "Robin",
    "SmallEigenvaluePenalty",
    "SmallSolutionPenalty",
    "biharmonic",
    "derivative",
    "fit",
    "laplacian",
    "search",
    "solve",
]
