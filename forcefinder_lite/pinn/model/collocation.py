"""A problem's equations at quadrature points, as dimensionless rows to apply to a network."""

from dataclasses import dataclass, replace

import numpy as np

from ..statement.boundaries import Condition, Free, Periodic
from ..statement.domains import Edge
from ..statement.operators import Expansion, evaluate
from ..statement.problems import Problem
from .network import Network


@dataclass(frozen=True)
class Rows:
    """``operator u = target`` at some points; with ``across``, its jump over that distance."""

    points: np.ndarray
    operator: Expansion
    target: np.ndarray
    across: np.ndarray | None = None

    def apply(self, network: Network, axis: int | None) -> np.ndarray:
        here = network.apply(self.points, self.operator, axis)
        if self.across is None:
            return here
        return here - network.apply(self.points + self.across, self.operator, axis)

    def scaled(self, factors: np.ndarray) -> "Rows":
        operator = {order: factors * values for order, values in self.operator.items()}
        return replace(self, operator=operator, target=factors * self.target)


class Collocation:
    """``(L − shift · r) u = f`` inside the domain, and below it the boundary conditions.

    Each row is divided by what it would make of a unit wave with the given ``wavenumber``, so
    that neither units nor the size of a coefficient favour one row over another.
    """

    def __init__(
        self, problem: Problem, band: np.ndarray, wavenumber: float, shift: complex = 0
    ) -> None:
        self.problem, self.band, self.wavenumber, self.shift = problem, band, wavenumber, shift
        self.points, self.weights = problem.domain.interior(band)
        self.density = problem.weigh(self.points)
        self.masses = self.weights * np.abs(self.density)
        self.identity = (0,) * problem.domain.dimension

        operator = problem.expand(self.points)
        size = _size(operator, wavenumber) + np.abs(shift * self.density)
        operator[self.identity] = operator.get(self.identity, 0) - shift * self.density
        self.row_scale = np.sqrt(self.weights / self.weights.sum()) / size
        inside = Rows(self.points, operator, evaluate(problem.load, self.points))
        self.blocks = [inside.scaled(self.row_scale)]
        for rows, shares in _boundary_rows(problem, band):
            self.blocks.append(rows.scaled(np.sqrt(shares) / _size(rows.operator, wavenumber)))
        self.target = np.concatenate([rows.target for rows in self.blocks])

    def refined(self) -> "Collocation":
        """The same equations at other and more points, many more where they cost little."""
        domain = self.problem.domain
        band = 1.2 * self.band + (800 if domain.dimension == 1 else 6) / domain.half_widths
        return Collocation(self.problem, band, self.wavenumber, self.shift)

    def stiffness(self, network: Network, axis: int | None = None) -> np.ndarray:
        """The left-hand sides, ``[row, feature]``. For ``axis``, see `Network.apply`."""
        return np.vstack([rows.apply(network, axis) for rows in self.blocks])

    def as_load(self, values: np.ndarray) -> np.ndarray:
        """The right-hand sides ``[row, column]`` for the loads ``r · values[point, column]``."""
        inside = (self.row_scale * self.density)[:, None] * values
        return np.pad(inside, ((0, len(self.target) - len(inside)), (0, 0)))


def _size(operator: Expansion, wavenumber: float) -> np.ndarray:
    size = np.sum([np.abs(c) * wavenumber ** sum(order) for order, c in operator.items()], axis=0)
    if not size.all():
        raise ValueError("Every coefficient of the operator or of a condition is zero somewhere.")
    return size


def _boundary_rows(problem: Problem, band: np.ndarray) -> list[tuple[Rows, np.ndarray]]:
    domain, blocks = problem.domain, []
    edges = {side: domain.edge(side, band) for side in domain.sides}
    for side, edge in edges.items():
        across = -2 * domain.half_widths * edge.normals if problem.has(Periodic, side) else None
        for condition in problem.conditions(side, edge):
            target = evaluate(condition.value, edge.points)
            blocks.append((Rows(edge.points, condition.expand(edge), target, across), edge.weights))
    for corner in domain.corners if problem.operator.order == 4 else ():
        if (
            all(problem.has(Free, side) for side in corner.sides)
            and abs(corner.angle - np.pi) > 1e-6
        ):
            # A jump in the twisting moment between two free edges would be a point force.
            point, share = corner.point[None], np.array([0.01])
            after, before = (
                Condition({(1, 1): 1}).expand(Edge(point, share, edges[side].normals[:1]))
                for side in corner.sides
            )
            jump = {order: after[order] - before[order] for order in after}
            blocks.append((Rows(point, jump, np.zeros(1)), share))
    return blocks
