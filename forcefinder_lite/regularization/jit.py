"""The one way in which inner loops are compiled. Import it lazily: numba is slow to load."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered so that they vectorize, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, free of the GIL, and keep it for later processes."""
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return numba.njit(function, **_OPTIONS)
