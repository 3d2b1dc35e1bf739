"""Transfer path analysis: virtual points, blocked forces, contributions, and metrics."""

from .coupling import blocked_force_frf, couple
from .greedy import Selection
from .paths import contributions, what_if
from .ranking import Contributions
from .sensor_choice import choose_sensors
from .source_choice import choose_sources
from .transforms import (
    Consistency,
    impact_consistency,
    response_transform,
    sensor_consistency,
    source_transform,
    transform_frf,
)
from .virtual_points import VirtualPoint

__all__ = [
    "Consistency",
    "Contributions",
    "Selection",
    "VirtualPoint",
    "blocked_force_frf",
    "choose_sensors",
    "choose_sources",
    "contributions",
    "couple",
    "impact_consistency",
    "response_transform",
    "sensor_consistency",
    "source_transform",
    "transform_frf",
    "what_if",
]
