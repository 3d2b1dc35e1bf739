"""Figures, on matplotlib. Each takes ``ax=`` and returns its axes; `overview` returns a figure."""

from .page import errors, overview
from .paths import consistency, contribution_map, ranking, selection
from .signals import responses, sources, specification
from .tuning import elastic_net_path, lcurve, parameter, rule_curve, singular_values

__all__ = [
    "consistency",
    "contribution_map",
    "elastic_net_path",
    "errors",
    "lcurve",
    "overview",
    "parameter",
    "ranking",
    "responses",
    "rule_curve",
    "selection",
    "singular_values",
    "sources",
    "specification",
]
