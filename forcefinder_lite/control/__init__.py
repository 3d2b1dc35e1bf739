"""Drives for multi-shaker tests: to a specification, and within limits."""

from .least import least_drive
from .limited import best_match
from .peaks import limit_peaks
from .result import Control
from .trace import match_trace

__all__ = ["Control", "best_match", "least_drive", "limit_peaks", "match_trace"]
