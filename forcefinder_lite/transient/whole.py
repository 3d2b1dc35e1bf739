"""One regularization for the whole record: learned on lines, and applied as a filter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
from scipy.fft import next_fast_len, rfft

from ..data.averaging import cross_power, independent_frames, sine_window
from ..data.filtering import Filter, largest_size, multiply_spectra
from ..estimate import Estimate
from ..problem import Problem
from ..regularization import Regularizer
from .ends import Extended
from .grid import Grid, is_fixed
from .split import Split

_EXACT, _EXACT_SOURCES = 1e-7, 1e-5  # a misfit and an error that are not worth more work
_MOST_PASSES = 6
_PROGRESS = 0.3  # a pass that leaves more than this share of the misfit is the last
_FADING_SHARE = 0.5  # of the misfit, which cutting the inverse filter short may add


def solve_whole(
    grid: Grid, record: Extended, regularizer: Regularizer
) -> tuple[Estimate, np.ndarray]:
    """The estimate on the lines of `grid`, and ``sources[sample, source]`` of all of `record`."""
    if is_fixed(regularizer):
        return _solve_fixed(grid, record, regularizer)

    # A window makes X differ from H F, which a rule would take for noise. Each pass windows the
    # sources of the one before instead, until only real noise is left.
    problem, misfit = _averaged(grid, partial(grid.frame_spectra, record.read)), np.inf
    passes = count(1)
    while True:
        learned = grid.solve(problem, regularizer)
        misfit, before = _misfit(grid, learned), misfit
        sources = _filter(grid, record, learned, grid.inverse(learned))
        if misfit < _EXACT or misfit > _PROGRESS * before or next(passes) == _MOST_PASSES:
            return learned, sources
        problem = _averaged(grid, partial(Split.of(grid, record, sources).spectra, grid))
        del sources  # before the next are made, as they may be large


def _solve_fixed(
    grid: Grid, record: Extended, regularizer: Regularizer
) -> tuple[Estimate, np.ndarray]:
    """Nothing is learned from the data, so one spectrum is enough to describe the fit."""
    unit = grid.solve(grid.identity, regularizer)
    spectrum = grid.spectrum(record.read, record.start, record.stop)
    solution = replace(unit.solution, sources=unit.solution.sources @ spectrum)
    learned = Estimate(grid.of_columns(spectrum), unit.regularizer, solution)
    return learned, _filter(grid, record, learned, grid.full_band(unit.sources.values))


def _averaged(grid: Grid, spectra: Callable[[np.ndarray, range], np.ndarray]) -> Problem:
    """The CPSD of ``spectra(window, starts)``, in which every sample has the same weight."""
    samples, hop, window = grid.spr.responses.shape[0], grid.size // 2, sine_window(grid.size)
    total = cross_power(partial(spectra, window), range(-hop, samples, hop))
    total *= grid.density(samples)
    return grid.of_cross_power(total, independent_frames(range(0, samples, hop), window))


def _filter(grid: Grid, record: Extended, learned: Estimate, response: np.ndarray) -> np.ndarray:
    """Apply the inverse `response`, on finer lines while it outlasts the filter that they make.

    The finest are those of an FFT that holds the whole record, where nothing is cut short.
    """
    whole = next_fast_len(record.stop - record.start + grid.size, real=True)
    fine, largest = grid, largest_size(grid.frf)
    while fine.size < whole:
        inverse = Filter.centred(response, fine.size)
        lost = response - rfft(np.roll(inverse.taps, -inverse.lead, axis=2))
        excess = _excess(grid, learned, lost[:, :, :: fine.size // grid.size][:, :, grid.lines])
        wanted = fine.size * (2 if excess < 10 else 4)
        size = min(wanted, largest // grid.size * grid.size)
        size = whole if whole <= min(2 * wanted, largest) else size
        if excess <= 1 or size <= fine.size:
            return inverse.apply(record.read, record.start, record.stop)
        fine = Grid(grid.spr, size)
        response = fine.inverse(learned)
    return _filter_at_once(fine, record, response)


def _excess(grid: Grid, learned: Estimate, lost: np.ndarray) -> float:
    """Above 1 if what a filter has ``lost[source, response, line]`` of the inverse matters."""
    columns, sources = _columns(learned)
    error = lost.transpose(2, 0, 1) @ columns
    allowed = max(_FADING_SHARE * _misfit(grid, learned), _EXACT)
    added = _share(grid.matrices @ error, columns)
    return min(added / allowed, _share(error, sources) / _EXACT_SOURCES)


def _filter_at_once(grid: Grid, record: Extended, response: np.ndarray) -> np.ndarray:
    block = record.read(record.start, record.start + grid.size)
    sources, length = multiply_spectra(response, block), record.stop - record.start
    if grid.lines.start == 0 and not grid.matrices[0].any():
        # Accelerometers miss the mean of a force, but in the padding that force is zero.
        sources -= sources[:, length:].mean(axis=1, keepdims=True)
    return sources[:, :length].T.copy()


def _columns(learned: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Of the training responses and of the sources, both physical."""
    problem = learned.spectral
    responses = problem.responses.columns()[0][:, problem.training]
    return responses, problem.coordinates[1].back(learned.solution.sources)


def _misfit(grid: Grid, learned: Estimate) -> float:
    columns, sources = _columns(learned)
    return _share(columns - grid.matrices @ sources, columns)


def _share(part: np.ndarray, whole: np.ndarray) -> float:
    """The RMS over the channels of ``‖part‖ / ‖whole‖``; both are [line, channel, column]."""
    power, total = (np.vecdot(x, x).real.sum(axis=0) for x in (part, whole))
    return float(np.sqrt(np.mean(power / np.where(total > 0, total, np.inf))))
