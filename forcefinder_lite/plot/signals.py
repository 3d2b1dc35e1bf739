"""Figures of sources and responses, of any kind."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..data import FRF, LineSignal, Spectra
from ..data.dofs import locate
from ..data.frequencies import match_lines
from ..estimate import Estimate
from ..regularization import Tuned
from .style import CHOICE, MUTED, legend
from .traces import Canvas, Traces

_MOST_OVERLAID = 3


def sources(
    estimate: Estimate,
    dofs: Any = None,
    *,
    truth: Any = None,
    case: int | None = None,
    physical: bool = False,
    lanes: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The estimated sources, in a band of ± 2 `std`.

    Parameters
    ----------
    dofs
        Labels or indices of the sources to show; by default all.
    truth
        The true sources, of the same kind, where they are known.
    case
        One load case. By default, the RMS of them all.
    physical
        With a `source_transform`, its coordinates are shown, unless this is true.
    lanes
        Whether each source gets a lane. By default, up to three spectra in one unit share an axis.
    """
    transformed = estimate.spr.source_transform is not None and not physical
    signal = estimate.transformed_sources if transformed else estimate.sources
    std = _transformed_std(estimate) if transformed else estimate.std
    dofs = range(signal.shape[1]) if dofs is None else dofs
    traces = Traces.of(signal.select(dofs), case)
    error = 2 * np.abs(Traces.of(std.select(dofs), case).y)
    true = [] if truth is None else [Traces.of(_like(truth, signal).select(dofs), case).y]
    shown = locate(dofs, signal.dofs, signal.shape[1], "the sources")[0]
    if not signal.dofs:
        traces = replace(traces, names=tuple(signal.names[i] for i in shown))
    count = len(shown)
    if lanes is None:
        alike = traces.decibels and len(set(traces.units)) == 1
        lanes = count > (_MOST_OVERLAID if alike else 1)

    canvas = Canvas(ax, traces, *true, lanes=lanes)
    colors = ["C0" if lanes else f"C{i}" for i in range(count)]
    bands = canvas.band(traces.y - error, traces.y + error, colors)
    lines = canvas.line(traces.y, colors, zorder=3)
    entries = [(lines[0], "estimate")] if lanes else list(zip(lines, traces.names, strict=True))
    noise_only = isinstance(estimate.regularizer, Tuned)
    entries.append((bands[0], "± 2 std" + " (noise only)" * noise_only))
    entries += [(canvas.line(y, ["k"] * count, linewidth=0.6)[0], "true") for y in true]
    legend(canvas.ax, entries + _shade_ends(canvas, estimate), ncols=6)
    return canvas.ax


def responses(
    estimate: Estimate,
    dofs: Any = None,
    *,
    measured: Any = None,
    frfs: Any = None,
    case: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Measured against predicted responses. Each label has the relative error, which sees phase.

    Parameters
    ----------
    dofs
        Labels or indices among the measured channels. By default the validation channels, or
        all if there are none.
    measured, frfs
        The responses and FRFs of another assembly, to check a prediction on it.
    case
        One load case. By default, the RMS of them all.
    """
    spr = estimate.spr
    if frfs is not None and measured is None:
        raise ValueError("Expected measured= as well, to compare with the prediction by frfs=.")
    predicted, held_out = estimate.predict(frfs), np.zeros(0, int)
    if measured is None:
        measured, predicted, held_out = spr.responses, predicted.select(spr.rows), spr.held_out
    predicted = _like(predicted, measured)
    if dofs is None:
        dofs = held_out if held_out.size else range(measured.shape[1])
    shown = locate(dofs, measured.dofs, measured.shape[1], "the measured channels")[0]
    errors = predicted.relative_error(measured)
    names = tuple(
        f"{measured.names[i]}{', held out' * (i in held_out)} ({errors[i]:.0%})" for i in shown
    )
    measured, predicted = measured.select(shown), predicted.select(shown)
    traces, fit = replace(Traces.of(measured, case), names=names), Traces.of(predicted, case).y

    count = len(shown)
    canvas = Canvas(ax, traces, fit, lanes=count > 1)
    entries = [
        (canvas.line(traces.y, ["k"] * count, linewidth=1.4)[0], "measured"),
        (canvas.line(fit, ["C1"] * count, linewidth=0.7)[0], "predicted"),
    ]
    if isinstance(measured, Spectra):
        misfit = Traces.of(measured.replace(values=measured.values - predicted.values), case).y
        band = canvas.band(np.zeros_like(misfit), misfit, [MUTED] * count, alpha=0.4)
        entries.append((band[0], "difference"))
    legend(canvas.ax, entries + _shade_ends(canvas, estimate), title=names[0] * (count == 1))
    return canvas.ax


def specification(
    specified: Any,
    achieved: Any = None,
    dofs: Any = None,
    *,
    tolerance_db: Any = (3, 6),
    ax: Axes | None = None,
) -> Axes:
    """A specification with its tolerance bands, and what a test achieved.

    Parameters
    ----------
    specified
        A `CPSD` or `Spectra`.
    achieved
        Of the same kind, or an `Estimate`, whose prediction is shown. Lines outside the widest
        band are marked.
    dofs
        Labels or indices of the specified channels to show; by default all.
    tolerance_db
        The half-width of a band, or several, such as the alarm and the abort limit.
    """
    if not isinstance(specified, LineSignal):
        raise TypeError(f"Expected a CPSD or Spectra, got {type(specified).__name__}.")
    tolerances = np.sort(np.ravel(tolerance_db))[::-1]
    if not tolerances.size or not (tolerances > 0).all():
        raise ValueError(f"tolerance_db must be positive decibels, got {tolerance_db!r}.")
    dofs = range(specified.shape[1]) if dofs is None else dofs
    traces = Traces.of(specified.select(dofs))
    shown = locate(dofs, specified.dofs, specified.shape[1], "the channels")[0]
    traces = replace(traces, names=tuple(specified.names[i] for i in shown))
    achieved = achieved.predict() if isinstance(achieved, Estimate) else achieved
    reached = [] if achieved is None else [Traces.of(_like(achieved, specified).select(dofs)).y]

    assert traces.decibels is not None
    count, factors = len(shown), 10 ** (tolerances / traces.decibels)
    low, high = traces.y / factors[0], traces.y * factors[0]
    canvas = Canvas(ax, traces, low, high, *reached, lanes=count > 1)
    entries = [(canvas.line(traces.y, ["k"] * count)[0], "specified")]
    for i, (tolerance, factor) in enumerate(zip(tolerances, factors, strict=True)):
        colors = ["C2" if i == len(factors) - 1 else "gold"] * count
        band = canvas.band(traces.y / factor, traces.y * factor, colors)[0]
        entries.insert(1, (band, f"± {tolerance:g} dB"))
    for y in reached:
        entries.append((canvas.line(y, ["C0"] * count)[0], "achieved"))
        outside = (traces.y > 0) & ((y < low) | (y > high))
        if outside.any():
            entries.append((canvas.dots(y, outside, color=CHOICE, markersize=2.5), "outside"))
    legend(canvas.ax, entries, ncols=5, title=traces.names[0] * (count == 1))
    return canvas.ax


def _like(signal: Any, model: Any) -> Any:
    """The channels and lines of `signal` that `model` has, in its order, directions and units."""
    if type(signal) is not type(model):
        raise TypeError(f"Expected {type(model).__name__} to compare, got {type(signal).__name__}.")
    if signal.dofs and model.dofs:
        signal = signal.select(model.dofs)
    signal = signal.aligned(model.dofs, model.shape[1], model.units, "the channels to compare")
    if isinstance(signal, LineSignal):
        lines = match_lines(signal.frequencies, model.frequencies, "the data to compare")
        signal = signal.replace(values=signal.values[lines], frequencies=model.frequencies)
    elif signal.sample_rate != model.sample_rate:
        raise ValueError(
            f"Expected a rate of {model.sample_rate:g} Hz, got {signal.sample_rate:g}."
        )
    if signal.shape != model.shape:
        raise ValueError(f"Expected the shape {model.shape} to compare, got {signal.shape}.")
    return signal


def _transformed_std(estimate: Estimate) -> Any:
    frfs, transform = estimate.spr.frfs, estimate.spr.source_transform
    back = np.linalg.pinv(transform.matrix.mT)
    back = np.broadcast_to(back, (frfs.shape[0], *back.shape[-2:]))
    return estimate.predict_std(FRF(back, frfs.frequencies, transform.coordinates, frfs.sources))


def _shade_ends(canvas: Canvas, estimate: Estimate) -> list[tuple[Any, str]]:
    """Mark the samples of a time history that depend on what happened outside the record."""
    (start, end), times = getattr(estimate, "ends", (0, 0)), canvas.traces.x
    spans = [
        canvas.ax.axvspan(span[0], span[-1], color=MUTED, alpha=0.2, linewidth=0)
        for span in (times[:start], times[max(len(times) - end, 0) :])
        if span.size
    ]
    return [(span, "end effects") for span in spans[:1]]
