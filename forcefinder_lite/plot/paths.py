"""Figures of a transfer path analysis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analysis import Consistency, Contributions, Selection
from ..data import Spectra
from ..data.frequencies import band_lines
from .style import FREQUENCY, PLAIN, axes, bracketed, label_rows, legend, note_rows, percent

_MOST_COLUMNS = 2000


def contribution_map(
    paths: Contributions,
    bands: Any = None,
    *,
    range_db: float = 50,
    ax: Axes | None = None,
) -> Axes:
    """The level of each path by itself over frequency, under the total, with the largest first.

    With `bands`, as the number in an octave or as edges in Hz, it shows each path's share of
    each band instead. Blue paths cancel the others.
    """
    order = [paths.names.index(name) for name in paths.ranking()]
    names = [paths.names[i] for i in order]
    style: dict[str, Any]
    if bands is None:
        edges, levels, label = _levels(paths, order)
        names, top = ["total", *names], np.ma.masked_invalid(levels).max()
        top = 0 if top is np.ma.masked else top
        values, style = (
            np.maximum(levels, top - range_db),
            {"cmap": "magma", "vmin": top - range_db, "vmax": top},
        )
    else:
        edges, sums = paths.band_power(bands)
        totals = sums.sum(axis=1, keepdims=True)
        values = 100 * sums[:, order] / np.where(totals > 0, totals, np.nan)
        reach = min(np.nanmax(np.abs(values), initial=1), 100)
        label, style = (
            "Share of the band's power (%)",
            {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach},
        )
    ax = axes(ax, len(names))
    rows = np.arange(len(names) + 1) - 0.5
    mesh = ax.pcolormesh(edges, rows, values.T, rasterized=True, **style)
    ax.hlines(rows[1:-1], edges[0], edges[-1], "white", linewidth=0.8)
    ax.figure.colorbar(mesh, ax=ax, pad=0.02, aspect=30).set_label(label, **PLAIN)
    label_rows(ax, names)
    ax.set_xlabel(FREQUENCY)
    if bands is not None and np.ndim(bands) == 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    ax.set_title(f"Paths to {paths.response}", loc="left", fontsize="medium", **PLAIN)
    return ax


def ranking(
    paths: Contributions,
    low: float | None = None,
    high: float | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each path's share of the power from `low` to `high` Hz, and its power by itself."""
    shares, frequencies = paths.ranking(low, high), paths.frequencies
    lines = band_lines(
        frequencies,
        frequencies[0] if low is None else low,
        frequencies[-1] if high is None else high,
    )
    alone = np.nansum(paths.alone[lines], axis=0) / (np.nansum(paths.power[lines]) or np.inf)
    alone = alone[[paths.names.index(name) for name in shares]]

    ax, rows = axes(ax, len(shares)), range(len(shares))
    bars = ax.barh(rows, list(shares.values()), height=0.7)
    (marks,) = ax.plot(alone, rows, "|", color="k", markersize=8, mew=1.5)
    ax.axvline(0, color="k", linewidth=0.6)
    label_rows(ax, list(shares))
    note_rows(ax, [f"{share:.1%}" for share in shares.values()])
    ax.xaxis.set_major_formatter(percent)
    first, last = frequencies[lines][[0, -1]]
    ax.set_xlabel(f"Share of the power at {paths.response}, {first:.5g} to {last:.5g} Hz", **PLAIN)
    ax.grid(axis="x", alpha=0.3)
    legend(ax, [(bars[0], "contribution"), (marks, "by itself")])
    return ax


def selection(chosen: Selection, *, ax: Axes | None = None) -> Axes:
    """The error that is left after each step of a greedy choice."""
    ax = axes(ax, len(chosen.names))
    ax.barh(range(len(chosen.names)), chosen.error, height=0.7)
    label_rows(ax, chosen.names)
    note_rows(ax, [f"{error:.1%}" for error in chosen.error])
    ax.xaxis.set_major_formatter(percent)
    ax.set(xlabel=chosen.quantity, ylabel="After adding")
    ax.grid(axis="x", alpha=0.3)
    return ax


def consistency(result: Consistency, *, ax: Axes | None = None) -> Axes:
    """The consistency of each channel of a virtual point over frequency, with the worst first."""
    means = result.ranking
    order = [result.dofs.index(dof) for dof in means]
    values = 100 * np.column_stack([result.overall, result.channels[:, order]])
    ax, rows = axes(ax, len(order) + 1), np.arange(len(order) + 2) - 0.5
    edges = _cell_edges(result.frequencies)
    mesh = ax.pcolormesh(edges, rows, values.T, cmap="viridis", vmax=100, rasterized=True)
    mesh.set_clim(vmin=min(mesh.get_clim()[0], 90))
    ax.hlines(rows[1:-1], edges[0], edges[-1], "white", linewidth=0.8)
    ax.figure.colorbar(mesh, ax=ax, pad=0.02, aspect=30, label="Consistency (%)")
    label_rows(ax, ["overall", *(f"{dof} ({mean:.0%})" for dof, mean in means.items())])
    ax.set_xlabel(FREQUENCY)
    return ax


def _levels(paths: Contributions, order: list[int]) -> tuple[np.ndarray, np.ndarray, str]:
    """Edges [column + 1], decibels [column, total and paths], and their label."""
    edges, unit = _cell_edges(paths.frequencies), (paths.parts.units or ("",))[0]
    powers = np.column_stack([np.maximum(paths.power.sum(axis=1), 0), paths.alone[:, order]])
    starts = np.arange(0, len(powers), -(-len(powers) // _MOST_COLUMNS))
    edges, sums = np.append(edges[starts], edges[-1]), np.add.reduceat(powers, starts)
    if isinstance(paths.parts, Spectra):
        powers, reference = np.fmax.reduceat(powers, starts), unit and f"{unit} RMS"
    else:
        powers, reference = sums / np.diff(edges)[:, None], unit and f"{bracketed(unit)}²/Hz"
    with np.errstate(divide="ignore"):
        return (
            edges,
            10 * np.log10(powers),
            f"Level (dB re 1 {reference})" if unit else "Level (dB)",
        )


def _cell_edges(frequencies: np.ndarray) -> np.ndarray:
    if len(frequencies) == 1:
        return frequencies + np.array([-0.5, 0.5])
    padded = np.pad(frequencies, 1, "reflect", reflect_type="odd")
    return (padded[:-1] + padded[1:]) / 2
