"""Sources as time histories: the ordinary regularizers work on lines, and filters come back."""

from .estimate import TransientEstimate
from .solve import solve_transient

__all__ = ["TransientEstimate", "solve_transient"]
