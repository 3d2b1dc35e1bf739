"""Eigenpairs and forced solutions of differential equations, by physics-informed networks."""

from forcefinder_lite.pinn.boundaries import (
    Clamped,
    Condition,
    Dirichlet,
    Free,
    Neumann,
    Periodic,
    Pinned,
    Robin,
)
from forcefinder_lite.pinn.domains import Disc, Interval
from forcefinder_lite.pinn.eigen import solve
from forcefinder_lite.pinn.fitting import fit
from forcefinder_lite.pinn.operators import biharmonic, derivative, laplacian
from forcefinder_lite.pinn.polygons import Polygon, Rectangle
from forcefinder_lite.pinn.problems import Eigenproblem, ForcedProblem
from forcefinder_lite.pinn.results import CoefficientEstimate, Field, LoadEstimate, Modes
from forcefinder_lite.pinn.searching import DEFAULT_TERMS, search
from forcefinder_lite.pinn.terms import (
    BoundaryLoss,
    Driver,
    NormLoss,
    OrthogonalityLoss,
    RayleighLoss,
    ResidualLoss,
    SmallEigenvaluePenalty,
    SmallSolutionPenalty,
)
from forcefinder_lite.pinn.widening import ConvergenceError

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
