"""The elastic net, with the lasso and ridge regression at its two ends."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from ..path import Family
from ..ridge import RidgeFamily
from ..rules import BIC
from ..solution import Solution
from ..system import System, power
from ..tuned import Tuned
from .family import NetFamily


@dataclass(frozen=True, eq=False)
class ElasticNet(Tuned):
    """Minimize ``‖X − HF‖² + λ(α‖F‖₁ + (1 − α)‖F‖²)``, which turns needless sources off."""

    alpha: float = field(default=1.0, kw_only=True)

    default_rule = BIC()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.alpha, Real) or not 0 <= self.alpha <= 1:
            raise ValueError(
                f"alpha must be a number from 0 to 1, got {self.alpha!r}. "
                "Give 1 for the lasso, 0 for Tikhonov, or a share in between."
            )
        object.__setattr__(self, "alpha", float(self.alpha))

    def factor(self, system: System) -> Family:
        return NetFamily(system, self.alpha) if self.alpha else RidgeFamily(system)

    def line_bytes(self, system: System) -> int:
        _, responses, sources, columns = system.shape
        return super().line_bytes(system) + 1600 * (responses + 2 * sources) * columns

    def inverse(self, system: System, solution: Solution, lines: slice) -> np.ndarray:
        block, alpha = system[lines], self.alpha
        parameter = np.nan_to_num(solution.parameter[lines])
        sizes = np.sqrt(power(np.nan_to_num(solution.sources[lines])))
        # The sources also solve a ridge problem, whose penalty on each is λ / scale².
        scales = np.ones_like(sizes)
        if alpha:
            scales = np.sqrt(sizes / (alpha / 2 + (1 - alpha) * sizes))
            scales[parameter == 0] = 1
        scaled = System(block.matrices * scales[:, None], block.columns)
        return scales[:, :, None] * RidgeFamily(scaled).inverse(parameter)
