"""Features for the ends of an interval, where a boundary layer or a thin tip outruns the sines."""

from dataclasses import dataclass

import numpy as np

from ..statement.domains import Domain
from ..statement.operators import Expansion

# Each function is a short, damped wave. A plain pole would reach too far in, and cost digits.
POWER = -6 + 4j


@dataclass(frozen=True)
class EndFunctions:
    """``(1 + (x − end) / gap)^POWER``, whose pole lies ``gap`` outside the interval."""

    ends: np.ndarray
    gaps: np.ndarray  # negative at the right end

    @classmethod
    def draw(cls, domain: Domain, count: int, rng: np.random.Generator) -> "EndFunctions":
        """``count`` functions for each end, with poles that crowd toward it."""
        shares = np.geomspace(0.5 / count**2, 0.3, count) * rng.uniform(0.7, 1.3)
        gaps = 2 * domain.half_widths * shares
        return cls(domain.bounds.repeat(count), np.concatenate([gaps, -gaps]))

    def __len__(self) -> int:
        return len(self.ends)

    def apply(self, points: np.ndarray, operator: Expansion) -> np.ndarray:
        """A differential operator on each function, ``[point, function]``."""
        distances = points - self.ends + self.gaps
        symbol = sum(
            np.prod(POWER - np.arange(order)) * coefficient[:, None] / distances**order
            for (order,), coefficient in operator.items()
        )
        return symbol * np.exp(POWER * np.log(distances / self.gaps))
