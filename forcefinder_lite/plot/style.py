"""What all figures share: axes, colours, and users' text that stays text."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # a $ in a label is a $
CHOICE, MUTED = "C3", "0.55"
FREQUENCY = "Frequency (Hz)"

_MOST_POINTS = 4000  # more than a page is wide, in pixels


def axes(ax: Axes | None, rows: int = 0) -> Axes:
    """The given axes, or those of a new figure that is tall enough for so many labelled rows."""
    if ax is not None:
        return ax
    return plt.subplots(figsize=(8, height_for(rows)), layout="constrained")[1]


def height_for(rows: int) -> float:
    """In inches."""
    return float(np.clip(1.4 + 0.3 * rows, 4.5, 40))


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], **options: Any) -> None:
    """A legend, by default in a row above the axes, where it hides no data."""
    above: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 4, "borderaxespad": 0.1}
    handles: list[Artist] = [handle for handle, _ in entries]
    # The texts go in afterwards, since matplotlib may skip one that starts with an underscore.
    box = ax.legend(
        handles, ["-"] * len(handles), frameon=False, fontsize="small", **above | options
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN)
    box.get_title().set(**PLAIN)


def label_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows at 0, 1, 2, ..., from the top down."""
    ax.set_yticks(range(len(names)), names, fontsize=_row_font(ax, len(names)), **PLAIN)
    ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)
    ax.set_ylim(len(names) - 0.5, -0.5)


def note_rows(ax: Axes, notes: Sequence[str], heading: str = "") -> None:
    """Write something beside each row, on the right."""
    right = ax.secondary_yaxis("right")
    right.set_yticks(range(len(notes)), notes, fontsize=_row_font(ax, len(notes)), **PLAIN)
    right.tick_params(length=0)
    right.set_ylabel(heading, **PLAIN)


def _row_font(ax: Axes, rows: int) -> float:
    """The size in points at which so many labels fit down the side of the axes."""
    points = 72 * ax.bbox.height / ax.figure.dpi
    return float(np.clip(0.8 * points / rows, 4, plt.rcParams["font.size"] * 0.9))


def percent(share: float, _position: float) -> str:
    """A formatter of ticks."""
    return f"{100 * share:g}%"


def with_unit(quantity: str, unit: str) -> str:
    return f"{quantity} ({unit})" if unit else quantity


def common_unit(units: Sequence[str] | None) -> str:
    """The unit that all share, or else nothing."""
    return units[0] if units and len(set(units)) == 1 else ""


def bracketed(unit: str) -> str:
    return unit if unit.isalpha() else f"({unit})"


def envelope(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fewer points of a long record, with the least and the most of ``y[point, any]`` at each."""
    if len(x) <= _MOST_POINTS:
        return x, y, y
    starts = np.linspace(0, len(x), _MOST_POINTS // 2, endpoint=False).astype(int)
    return x[starts], np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)


def thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line that looks the same as a long record, with every peak."""
    few, low, high = envelope(x, y)
    if len(few) == len(x):
        return x, y
    return few.repeat(2), np.stack([low, high], axis=1).reshape(-1, *y.shape[1:])
