"""Ever wider networks, each the independent check on the one before it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from ..model.collocation import Collocation
from ..model.corners import CornerFunctions, corner_functions
from ..model.ends import EndFunctions, root_functions
from ..model.network import Network
from ..statement.problems import Problem
from .fits import Draft

# How far each network's frequencies reach beyond those of the solution, in 1-D and in 2-D.
MARGINS = {1: (2, 10, 20, 36, 64, 120, 220, 400, 700), 2: (1.5, 4, 8, 13, 19, 26)}
MAX_FEATURES = 2200
# Widening aims for GOAL, but past CHEAP_FEATURES it goes on only to reach the tolerance.
GOAL = 2e-12
CHEAP_FEATURES = {1: 600, 2: 380}
# Eigenvalues converge faster than shapes, so a residual may be this much above the tolerance.
RESIDUAL_ALLOWANCE = 1e3

Candidate = TypeVar("Candidate")


class ConvergenceError(RuntimeError):
    """No result could be confirmed."""


@dataclass(frozen=True)
class Verdict(Generic[Candidate]):
    """What a check made of a trained network."""

    result: Candidate
    faults: dict[str, float]  # a relative error by each check, under what to say if it fails

    @property
    def error(self) -> float:
        return float(np.nan_to_num(list(self.faults.values()), nan=np.inf).max())

    @property
    def reason(self) -> str:
        return max(self.faults, key=self.faults.__getitem__)


def drafts(
    problem: Problem, wavenumber: float, shifts: Callable[[], complex], rng: np.random.Generator
) -> Iterator[tuple[Collocation, Network]]:
    """Untrained networks of growing width, each with its own points, weights and shift."""
    problem.require_enough_conditions()
    domain = problem.domain
    corners = root_functions(problem) if domain.dimension == 1 else corner_functions(problem)
    needed = wavenumber * domain.half_widths
    # Rows are scaled for a wave between the longest and the shortest, to serve both.
    typical = wavenumber * (np.pi / 2 / needed.max()) ** 0.3
    for rung, margin in enumerate(MARGINS[domain.dimension]):
        reach = needed + margin * (1 + needed / 100)
        # About twice the density of a Fourier series, which frees the sum from being periodic.
        counts = 0.72 * reach + (3 if domain.dimension == 1 else 5.5)
        width = int(counts.prod())
        singular: tuple = _lowest(corners, 6.1 + 2 * rung, most=width)
        if domain.dimension == 1 and rung >= 2:  # sines alone have not been enough
            singular += (EndFunctions.draw(domain, 3 + 2 * rung, rng),)
        if 2 * (width + sum(map(len, singular))) > MAX_FEATURES:
            return
        network = Network(reach * _spread(width, domain.dimension, rng), domain, singular)
        band = (2.6 if domain.dimension == 1 else 1.9) * counts / domain.half_widths
        yield Collocation(problem, band, typical, shifts()), network


def confirm(
    fits: Iterable[Draft], attempt: Callable[[Draft, Draft], Verdict[Candidate]], tolerance: float
) -> Candidate:
    """Call ``attempt(fit, wider fit)`` along ``fits`` for as long as it pays, and keep the best."""
    if not 0 < tolerance <= 0.01:
        raise ValueError(f"tolerance is a relative error, up to 0.01; got {tolerance!r}.")
    best = None
    for fit, witness in pairwise(fits):
        verdict = attempt(fit, witness)
        # Far worse news from wider networks overturns an earlier agreement.
        if best is None or not best.error <= verdict.error <= max(tolerance, 100 * best.error):
            best = verdict
        at_round_off = fit.loss / 100 < witness.loss < 1e-19
        costly = witness.network.size > CHEAP_FEATURES[witness.network.domain.dimension]
        enough = at_round_off or costly
        if best.error <= min(GOAL, tolerance) or (best.error <= tolerance and enough):
            return best.result
    if best is None:
        raise ConvergenceError(
            f"These solutions oscillate too fast for a network of {MAX_FEATURES} features; "
            "ask for fewer or lower modes, and check the units of what you asked for."
        )
    if best.error <= tolerance:
        return best.result
    raise ConvergenceError(
        f"No result could be confirmed to a relative error of {tolerance:g}. The best reached "
        f"{best.error:.0e}, as {best.reason}. Check that no boundary condition is missing, that "
        "the coefficients are smooth and that a regularizer is not too strong, or raise "
        "the tolerance."
    )


def affordable_steps(network: Network) -> int:
    """Training gains digits on a narrow network. On a wide one it gains little, at a high price."""
    return int(np.clip(1.3e5 / network.size**2, 1, 30))


def _spread(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """Random but evenly spread points in half of the unit ball; ``−w`` would repeat ``w``."""
    shares = (np.arange(count) + rng.uniform(0.2, 0.8, count)) / count
    if dimension == 1:
        return shares[:, None]
    angles = np.pi * (np.arange(count) * (np.sqrt(5) - 1) / 2 + rng.uniform())
    return np.sqrt(shares)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _lowest(
    corners: list[CornerFunctions], degree: float, most: int
) -> tuple[CornerFunctions, ...]:
    degrees = sorted(each for corner in corners for each in corner.degrees)
    if len(degrees) > most:
        degree = min(degree, degrees[most] - 1e-3)
    return tuple(corner.up_to(degree) for corner in corners)
