"""Figures of how the regularization was chosen."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..data.dofs import pick
from ..estimate import Estimate
from ..regularization import TSVD, Curve, Tikhonov
from ..regularization.elastic_net import ElasticNet
from ..regularization.system import power
from ..summary import method_name
from .style import (
    CHOICE,
    FREQUENCY,
    MUTED,
    PLAIN,
    axes,
    bracketed,
    common_unit,
    legend,
    thinned,
    with_unit,
)

_MOST_NAMED = 10  # the colours that can be told apart


def lcurve(estimate: Estimate, frequency: float, *, ax: Axes | None = None) -> Axes:
    """The source norm against the residual norm, at the line nearest `frequency` in Hz."""
    curve, ax = estimate.curve(frequency=frequency), axes(ax)
    # An exact fit, or no sources at all, would be at minus infinity.
    x, y = (
        np.where(norm > 1e-12 * norm.max(), norm, np.nan)
        for norm in (curve.residual_norm, curve.source_norm)
    )
    responses, sources = _solved_units(estimate)
    ax.set(xscale="log", yscale="log")
    ax.set_xlabel(with_unit("Residual norm ‖X − HF‖", responses), **PLAIN)
    ax.set_ylabel(with_unit("Source norm ‖F‖", sources), **PLAIN)
    _draw_curve(ax, estimate, frequency, curve, x, y)
    return ax


def rule_curve(estimate: Estimate, frequency: float, *, ax: Axes | None = None) -> Axes:
    """The score of the rule against the parameter, at the line nearest `frequency` in Hz."""
    curve = estimate.curve(frequency=frequency)
    if curve.score is None:
        raise ValueError(
            "The parameter was given, so no rule scored it. Use lcurve(), or solve with a rule."
        )
    ax = axes(ax)
    ax.set(xlabel=_parameter_name(estimate), ylabel="Score of the rule")
    if isinstance(estimate.regularizer, TSVD):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        ax.set_xscale("log")
    _draw_curve(ax, estimate, frequency, curve, curve.parameters, curve.score)
    return ax


def singular_values(estimate: Estimate, *, ax: Axes | None = None) -> Axes:
    """The singular values over frequency, and where the regularization cuts them off.

    That is √λ for Tikhonov, the smallest value that TSVD kept, and otherwise the value at the
    effective rank.
    """
    ax, values = axes(ax), estimate.diagnostics.singular_values
    count, largest = values.shape[1], np.nanmax(values, initial=0) or 1
    values = np.where(values > 1e-14 * largest, values, np.nan)
    colors = colormaps["viridis"](np.linspace(0, 0.85, count))
    frequencies, curves = thinned(estimate.frequencies, values)
    marker = "o" if len(frequencies) == 1 else ""
    lines = [
        ax.plot(frequencies, curve, color=color, linewidth=0.8, marker=marker)[0]
        for curve, color in zip(curves.T, colors, strict=True)
    ]
    ax.set(yscale="log", xlabel=FREQUENCY, xmargin=0)
    low, high = ax.get_ylim()
    level, label = _cut_off(estimate, values)
    level = np.clip(level, low / 30, high * 30)  # no regularization at all is far off the scale
    cut = ax.plot(estimate.frequencies, level, ".", color=CHOICE, markersize=2.5)[0]
    responses, sources = _solved_units(estimate, squared=False)
    unit = responses and sources and f"{bracketed(responses)}/{bracketed(sources)}"
    ax.set_ylabel(with_unit("Singular value", unit), **PLAIN)
    entries = [(lines[0], "largest"), (lines[-1], f"smallest of {count}")][:count]
    legend(ax, [*entries, (cut, label)], markerscale=2)
    return ax


def parameter(estimate: Estimate, *, ax: Axes | None = None) -> Axes:
    """The λ or the rank that was used, over frequency."""
    ax, chosen = axes(ax), np.where(estimate.spectral.system.usable, estimate.parameter, np.nan)
    ax.plot(estimate.frequencies, chosen, ".", color=CHOICE, markersize=3)
    ax.set(xlabel=FREQUENCY, ylabel=_parameter_name(estimate), xmargin=0)
    ax.set_title(method_name(estimate), loc="left", fontsize="medium")
    ax.grid(alpha=0.3)
    if isinstance(estimate.regularizer, TSVD):
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    elif (chosen > 0).any():
        ax.set_yscale("log")
    return ax


def elastic_net_path(estimate: Estimate, frequency: float, *, ax: Axes | None = None) -> Axes:
    """The size of each source against λ, at the line nearest `frequency` in Hz.

    The ten largest sources at the chosen λ are named, and the rest are grey.
    """
    if not isinstance(estimate.regularizer, ElasticNet):
        raise ValueError(
            f"Expected an estimate from spr.elastic_net(), got one by {method_name(estimate)}."
        )
    problem, line = estimate.spectral, estimate.line(frequency=frequency)
    if not problem.system.usable[line]:
        raise ValueError(f"The line nearest {frequency:g} Hz is zero or NaN. Ask for another.")
    path = estimate.regularizer.factor(problem.system[line : line + 1]).path()
    weights, transform = problem.coordinates[1].weights, problem.source_transform
    sizes = np.sqrt(power(path.sources[0])) * (1 if weights is None else weights[line])
    chosen = np.sqrt(power(estimate.solution.sources[line])) * (
        1 if weights is None else weights[line]
    )
    names = transform.names if transform else problem.frfs.source_names
    units = (transform.units if transform else problem.frfs.source_units) or ("",) * len(names)
    unit = common_unit(units)

    ax, entries = axes(ax), []
    for place, source in enumerate(np.lexsort((-sizes.mean(axis=0), -chosen))):
        named = place < _MOST_NAMED
        style = {"color": f"C{place}", "zorder": 3} if named else {"color": MUTED, "lw": 0.5}
        (curve,) = ax.plot(path.parameters[0], sizes[:, source], **style)
        if named:
            entries.append((curve, with_unit(names[source], "" if unit else units[source])))
        elif place == _MOST_NAMED:
            entries.append((curve, f"{len(names) - place} more"))
    mark = ax.axvline(estimate.parameter[line], color="k", linestyle="--", linewidth=1)
    ax.set(xscale="log", xlabel="λ", xmargin=0)
    ax.set_ylabel(with_unit("Source magnitude", _per_root_hertz(estimate, unit)), **PLAIN)
    _title(ax, estimate, frequency)
    entries.append((mark, f"λ = {estimate.parameter[line]:.3g}"))
    legend(ax, entries, loc="upper left", ncols=1, borderaxespad=0.5)
    return ax


def _draw_curve(
    ax: Axes, estimate: Estimate, frequency: float, curve: Curve, x: np.ndarray, y: np.ndarray
) -> None:
    ax.plot(x, y, ".-", markersize=4)
    order = np.argsort(curve.parameters)
    known = order[np.isfinite(x + y)[order]]
    # A parameter beyond the candidates is marked at their end, where the curve has come to rest.
    point = [
        [np.interp(curve.chosen, curve.parameters[known], z[known])] if known.size else []
        for z in (x, y)
    ]
    (mark,) = ax.plot(*point, "o", color=CHOICE, markersize=9, fillstyle="none", mew=2)
    ax.grid(alpha=0.3)
    _title(ax, estimate, frequency)
    label = f"{_parameter_name(estimate)} = {curve.chosen:.3g}"
    legend(ax, [(mark, label)], loc="best", bbox_to_anchor=None, borderaxespad=0.5)


def _title(ax: Axes, estimate: Estimate, frequency: float) -> None:
    nearest = estimate.frequencies[estimate.line(frequency=frequency)]
    ax.set_title(f"{method_name(estimate)}, at {nearest:.5g} Hz", loc="left", fontsize="medium")


def _parameter_name(estimate: Estimate) -> str:
    return getattr(estimate.regularizer, "parameter_name", "λ")


def _cut_off(estimate: Estimate, values: np.ndarray) -> tuple[np.ndarray, str]:
    regularizer, usable = estimate.regularizer, estimate.spectral.system.usable
    if isinstance(regularizer, Tikhonov) and regularizer.penalty is None:
        return np.where(usable, np.sqrt(estimate.parameter), np.nan), "√λ"
    truncated = isinstance(regularizer, TSVD)
    rank = np.nan_to_num(estimate.parameter if truncated else estimate.diagnostics.effective_rank)
    place = np.clip(rank - 1, 0, values.shape[1] - 1)
    above, below = (
        values[np.arange(len(place)), cut(place).astype(int)] for cut in (np.floor, np.ceil)
    )
    level = np.where(usable & (rank > 0), above * (below / above) ** (place % 1), np.nan)
    return level, "smallest kept" if truncated else "at the effective rank"


def _solved_units(estimate: Estimate, squared: bool = True) -> tuple[str, str]:
    """Of the responses and the sources that the regularizer saw; nothing if weighted or mixed."""
    spr: Any = estimate.spr
    sides = (
        (spr.response_transform, spr.response_weights, pick(spr.responses.units, spr.training)),
        (spr.source_transform, spr.source_weights, spr.frfs.source_units),
    )
    responses, sources = (
        common_unit(transform.units if transform else units) if weights is None else ""
        for transform, weights, units in sides
    )
    if squared:
        return _per_root_hertz(estimate, responses), _per_root_hertz(estimate, sources)
    return responses, sources


def _per_root_hertz(estimate: Estimate, unit: str) -> str:
    """The unit of the columns of a system, which for a CPSD are a root of it."""
    return f"{bracketed(unit)}/√Hz" if unit and estimate.spectral.system.averages else unit
