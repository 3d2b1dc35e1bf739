"""Units of measurement."""

from collections.abc import Iterable

import numpy as np

Units = tuple[str, ...] | None  # one for each channel; an empty string is an unknown unit


def checked_units(given: str | Iterable[str] | None, count: int, name: str) -> Units:
    if given is None:
        return None
    units = (given,) * count if isinstance(given, str) else tuple(map(str, given))
    if len(units) != count:
        raise ValueError(f"Expected one unit or {count} of them in {name}, got {len(units)}.")
    return units


def conversion_factors(old: Units, new: Units, channels: tuple[str, ...]) -> np.ndarray:
    """[channel]: what turns values in the `old` units into the `new`. An unknown unit gives 1."""
    for channel, before, after in zip(channels, old or (), new or (), strict=False):
        if before and after and before != after:
            raise ValueError(f"Channel {channel} is in {before!r}, but {after!r} was expected.")
    return np.ones(len(channels))
