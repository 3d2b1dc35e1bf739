"""The elastic net, with the lasso and ridge regression at its two ends."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real

import numpy as np

from ..blocks import place
from ..path import Family
from ..ridge import RidgeFamily
from ..rules import BIC, Bound, Curve, KFold, LeaveOneOut, Rule
from ..solution import Solution
from ..system import System, power
from ..tuned import Tuned
from .band import BandFamily
from .family import NetFamily, RidgeEnd

_PATH_BYTES = 5000  # for each complex number that the path holds at all of its candidates


@dataclass(frozen=True, eq=False)
class ElasticNet(Tuned):
    """Minimize ``‖X − HF‖² + λ(α‖F‖₁ + (1 − α)‖F‖²)``, which turns needless sources off.

    ``‖F‖₁`` sums the modulus of each source, or its norm over the columns. The relative duality
    gap of each line is in ``learned["gap"]``, and a line has converged if that is at most 1e-6.

    Parameters
    ----------
    parameter
        λ, one λ for each line, a rule, or the name of a rule. Zero gives the pseudo-inverse.
    alpha
        1 is the lasso and 0 is Tikhonov with the same λ. Neither depends on units, but a value
        in between does: the two terms are equal for a source of ``α / (1 − α)`` in your units.
    band
        Pick one set of active sources for all lines. The norm of each source then runs over the
        lines as well, and there is one λ. Rules score the band as a whole, whatever their `pool`.
    """

    _: KW_ONLY
    alpha: float = 1.0
    band: bool = False

    default_rule = BIC(pool=31)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.alpha, Real) or not 0 <= self.alpha <= 1:
            raise ValueError(
                f"alpha must be a number from 0 to 1, got {self.alpha!r}. "
                "Give 1 for the lasso, 0 for Tikhonov, or a share in between."
            )
        object.__setattr__(self, "alpha", float(self.alpha))
        if not isinstance(self.band, bool | np.bool_):
            raise ValueError(
                f"band must be True or False, got {self.band!r}. It spans all lines; for fewer, "
                "give the responses at those lines only."
            )
        if self.band and not self.alpha:
            raise ValueError("alpha=0 turns no source off, so band=True needs a larger alpha.")

    def bind(self, system: System) -> Tuned:
        bound = super().bind(system)
        given = self.parameter.tau if isinstance(self.parameter, Bound) else self.parameter
        if self.band and not isinstance(given, Rule):
            values = np.unique(system.per_line(given)[system.usable])
            if len(values) > 1:
                raise ValueError(
                    f"band=True has one λ or bound for all lines, got {len(values)} different "
                    "ones. Give one number."
                )
        return bound

    def factor(self, system: System) -> Family:
        if self.band:
            return BandFamily(system, self.alpha)
        return NetFamily(system, self.alpha) if self.alpha else RidgeEnd(system)

    def line_bytes(self, system: System) -> int:
        _, responses, sources, columns = system.shape
        # Cross-validation solves a path for each fold. Its smaller blocks keep Ctrl-C prompt.
        refits = isinstance(self.parameter, KFold | LeaveOneOut)
        held = (sources + 2 * responses * refits) * columns
        return super().line_bytes(system) + _PATH_BYTES * held

    def curve(self, system: System, solution: Solution, line: int) -> Curve:
        """The path at one line, or with `band` that of the band's mean line."""
        if not self.band or not system.usable[line]:
            return super().curve(system, solution, line)
        path, rule = self.factor(system[system.usable]).path(), self.bind(system).parameter
        score = rule.score(path)[0] if isinstance(rule, Rule) else None
        norms = np.sqrt(path.residual[0]), np.sqrt(path.norm[0])
        return Curve(path.parameters[0], score, *norms, solution.parameter[line].item())

    def inverse(self, system: System, solution: Solution, lines: slice) -> np.ndarray:
        block, solution = system[lines], solution[lines]
        parameter = np.nan_to_num(solution.parameter)
        # The sources also solve a ridge problem, whose penalty on each is λ / scale².
        scales = np.ones(solution.sources.shape[:2])
        if self.alpha:
            sizes = solution.learned["sizes"] if self.band else np.sqrt(power(solution.sources))
            sizes, sparse = np.nan_to_num(sizes), parameter > 0
            scales[sparse] = np.sqrt(sizes / (self.alpha / 2 + (1 - self.alpha) * sizes))[sparse]
        scaled = System(block.matrices * scales[:, None], block.columns)
        return scales[:, :, None] * RidgeFamily(scaled).inverse(parameter)

    def _solve(self, system: System) -> Solution:
        as_band = self.band and system.usable.any()
        solution = self._solve_band(system) if as_band else super()._solve(system)
        learned = {"gap": np.zeros(len(system)), **solution.learned}
        learned["gap"][system.missing] = np.nan
        if self.band:  # `inverse` sees only some of the lines
            sizes = np.sqrt(power(solution.sources).sum(axis=0))
            learned["sizes"] = np.tile(sizes, (len(system), 1))
        return replace(solution, learned=learned)

    def _solve_band(self, system: System) -> Solution:
        usable = system.usable
        family = self.factor(system[slice(None) if usable.all() else usable])
        if isinstance(self.parameter, Rule):
            solution = self.parameter.solve(family)
        else:
            solution = family.solve(system.per_line(self.parameter)[usable][0])
        return Solution(*place(solution.arrays(), None, usable, len(system)))
