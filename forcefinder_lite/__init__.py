"""Inverse source estimation: find the forces ``F`` in ``X = H F`` from noisy measurements."""

from importlib import import_module
from typing import Any

from .data import FRF, Spectra, Transform
from .estimate import Estimate
from .regularization import (
    AIC,
    BIC,
    GCV,
    TSVD,
    AICc,
    Bound,
    Discrepancy,
    Evidence,
    KFold,
    LCurve,
    LeaveOneOut,
    Tikhonov,
    settings,
)
from .spr import SPR

__version__ = "0.1.0"

_SUBMODULES = ("analysis", "control", "io", "pinn", "plot", "structures")
_LAZY = {
    "Bayes": "regularization.bayes",
    "ElasticNet": "regularization.elastic_net",
    "CPSD": "data.cpsd",
    "TimeHistory": "data.time_history",
    "read": "io",
    "write": "io",
    "save": "io",
    "load": "io",
}


def __getattr__(name: str) -> Any:
    """Submodules that need heavy libraries load on first use."""
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name in _LAZY:
        return getattr(import_module(f".{_LAZY[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
