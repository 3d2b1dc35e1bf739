"""What every regularizer returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Solution:
    """Plain arrays, each with the lines on its first axis.

    Attributes
    ----------
    sources : [line, source, column]
    parameter : [line]
        The λ or the rank that was used.
    converged : [line]
    learned
        Whatever else the regularizer found out, by name.
    """

    sources: np.ndarray
    parameter: np.ndarray
    converged: np.ndarray
    learned: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def exact(cls, sources: np.ndarray, parameter: np.ndarray) -> "Solution":
        """The result of a closed form, which cannot fail to converge."""
        return cls(sources, parameter, np.ones(len(sources), bool))

    def arrays(self) -> tuple[Any, ...]:
        """The fields, in the form that `map_lines` joins."""
        return self.sources, self.parameter, self.converged, dict(self.learned)

    def __getitem__(self, lines: slice | np.ndarray) -> "Solution":
        learned = {name: values[lines] for name, values in self.learned.items()}
        return Solution(self.sources[lines], self.parameter[lines], self.converged[lines], learned)
