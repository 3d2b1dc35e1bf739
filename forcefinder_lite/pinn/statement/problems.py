"""Problem statements, checked when they are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .boundaries import Boundary, Condition, Free, Periodic
from .domains import Domain, Edge, Interval, Side
from .operators import (
    Coefficient,
    Expansion,
    Operator,
    OperatorLike,
    as_operator,
    evaluate,
)
from .polygons import Rectangle

BoundaryLike = Boundary | Sequence[Boundary] | Mapping | None
OPPOSITE: dict[Side, Side] = {"left": "right", "right": "left", "bottom": "top", "top": "bottom"}


@dataclass(frozen=True, eq=False)
class Problem:
    """``L u = λ r u + f`` with its boundary conditions: what the two public kinds share."""

    domain: Domain
    operator: Operator
    boundary: Mapping[Side, tuple[Boundary, ...]]
    weight: Coefficient
    load: Coefficient

    def __post_init__(self) -> None:
        dimension = self.domain.dimension
        if any(len(term.inner) != dimension for term in self.operator.terms):
            example = "2" if dimension == 1 else "(2, 0), and (0, 0) for u itself"
            raise ValueError(f"On a {dimension}-D domain, derivative orders look like {example}.")
        orders = (1, 2, 3, 4) if dimension == 1 else (2, 4)
        order = self.operator.order if self.operator.terms else 0
        if order not in orders:
            raise ValueError(f"The operator's order must be one of {orders}; got {order}.")
        self._check_sides()

    def expand(self, points: np.ndarray) -> Expansion:
        """The operator's coefficients at ``points[point, axis]``."""
        return self.operator.expand(points, self.domain.bounds)

    def weigh(self, points: np.ndarray) -> np.ndarray:
        """The weight ``r`` at ``points[point, axis]``."""
        return evaluate(self.weight, points)

    def conditions(self, side: Side, edge: Edge) -> list[Condition]:
        order = self.operator.order
        return [each for part in self.boundary[side] for each in part.conditions(order, edge)]

    def has(self, kind: type[Boundary], side: Side) -> bool:
        return any(isinstance(part, kind) for part in self.boundary[side])

    def is_uniform(self) -> bool:
        """Whether the coefficients and the weight are constants."""
        fields = (self.weight, *(term.coefficient for term in self.operator.terms))
        return not any(map(callable, fields))

    def require_enough_conditions(self) -> None:
        """Staying finite stands in for a condition only where a coefficient makes it bind."""
        edges = self.sample()[1]
        count = sum(len(self.conditions(side, edge)) for side, edge in edges.items())
        if self.is_uniform() and count < self.operator.order * len(edges) / 2:
            bare = [side for side in edges if not self.boundary[side]]
            raise ValueError(
                f"Boundary conditions are missing (sides with none: {bare}). With constant "
                "coefficients every solution stays finite, so that alone settles nothing."
            )

    def sample(self) -> tuple[np.ndarray, dict[Side, Edge]]:
        """A few interior points and edges, to inspect the coefficients on."""
        band = 30 / self.domain.half_widths
        edges = {side: self.domain.edge(side, band) for side in self.domain.sides}
        return self.domain.interior(band)[0], edges

    def _check_sides(self) -> None:
        points, edges = self.sample()
        order, expansion = self.operator.order, self.expand(points)
        counts = {side: len(self.conditions(side, edge)) for side, edge in edges.items()}
        allowed = (0, order // 2) if order % 2 == 0 else range(order + 1)
        for side, count in counts.items():
            if count not in allowed or (
                self.domain.dimension == 1 and sum(counts.values()) > order
            ):
                raise ValueError(
                    f"An operator of order {order} takes {order / 2:g} condition(s) a side; side "
                    f"{side!r} has {count}. Dirichlet, Neumann and Robin are one each; Clamped, "
                    "Pinned and Free are two; a list combines them."
                )
            if self.has(Periodic, side) and not (
                isinstance(self.domain, Interval | Rectangle) and self.has(Periodic, OPPOSITE[side])
            ):
                raise ValueError(
                    f"Side {side!r} is periodic, which takes an Interval or a Rectangle whose "
                    "opposite side is periodic too."
                )
            if self.has(Free, side) and (self.domain.dimension, order) == (2, 4):
                _require_uniform_plate(expansion)


class Eigenproblem(Problem):
    """``L u = λ r u``, with homogeneous boundary conditions.

    Parameters
    ----------
    domain : Interval, Rectangle, Disc or Polygon
    operator : dict or Operator
        ``L``, up to fourth order. A dictionary maps each derivative order, such as ``2`` or
        ``(2, 0)``, to its coefficient: a number, or a function of ``x`` or of ``x, y``.
        See `derivative`, `laplacian` and `biharmonic` for nested forms.
    weight : number or function
        ``r``: the mass per length or area of a structure.
    boundary : condition, list of conditions, or a dict of these by side
        Where there is none, the solution only has to stay finite.
    """

    def __init__(
        self,
        domain: Domain,
        operator: OperatorLike,
        weight: Coefficient = 1,
        boundary: BoundaryLike = None,
    ) -> None:
        super().__init__(domain, as_operator(operator), _by_side(boundary, domain), weight, 0)
        points, edges = self.sample()
        if not self.weigh(points).any():
            raise ValueError("The weight is zero everywhere, so there is no eigenvalue.")
        for side, edge in edges.items():
            if any(evaluate(each.value, edge.points).any() for each in self.conditions(side, edge)):
                raise ValueError(
                    f"An eigenproblem needs zero boundary values, and side {side!r} has others; "
                    "state it as a ForcedProblem."
                )


class ForcedProblem(Problem):
    """``L u = f``, with boundary values that need not be zero.

    ``load`` is ``f``, a number or a function. The other parameters are those of `Eigenproblem`.
    """

    def __init__(
        self,
        domain: Domain,
        operator: OperatorLike,
        load: Coefficient = 0,
        boundary: BoundaryLike = None,
    ) -> None:
        super().__init__(domain, as_operator(operator), _by_side(boundary, domain), 1, load)


def _by_side(boundary: BoundaryLike, domain: Domain) -> Mapping[Side, tuple[Boundary, ...]]:
    if not isinstance(domain, Domain):
        raise TypeError(f"domain must be an Interval, Rectangle, Disc or Polygon; got {domain!r}.")
    given = boundary if isinstance(boundary, Mapping) else dict.fromkeys(domain.sides, boundary)
    if unknown := [side for side in given if side not in domain.sides]:
        raise ValueError(f"The sides of this domain are {domain.sides}; got {unknown}.")
    by_side = {}
    for side in domain.sides:
        entry = given.get(side) or ()
        by_side[side] = tuple(entry) if isinstance(entry, list | tuple) else (entry,)
        if not all(isinstance(part, Boundary) for part in by_side[side]):
            raise TypeError(f"Expected a condition such as pinn.Dirichlet(); got {entry!r}.")
    return by_side


def _require_uniform_plate(expansion: Expansion) -> None:
    stiffness = expansion.get((4, 0), np.zeros(1))[0]
    for order, share in {(4, 0): 1, (3, 1): 0, (2, 2): 2, (1, 3): 0, (0, 4): 1}.items():
        if not np.allclose(expansion.get(order, 0), share * stiffness, rtol=1e-9, atol=0):
            raise ValueError(
                "Free() knows the edge forces of a uniform isotropic plate only; "
                "state this plate's moment and shear as a list of two Condition objects."
            )
