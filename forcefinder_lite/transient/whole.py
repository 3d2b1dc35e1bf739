"""One regularization for the whole record."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ..data.averaging import cross_power, frame_spectra, independent_frames, sine_window
from ..data.filtering import Filter, Reader, largest_size, multiply_spectra, reader
from ..estimate import Estimate
from ..regularization import Regularizer, Tuned
from .ends import Extended
from .grid import Grid, is_fixed

_EXACT = 1e-7  # a misfit that is not worth more work
_MOST_PASSES = 5
_PROGRESS = 0.3  # a pass that leaves more than this share of the misfit is the last
_FADING_SHARE = 0.5  # of the misfit, which cutting the inverse filter short may add


def solve_whole(
    grid: Grid, record: Extended, regularizer: Regularizer
) -> tuple[Estimate, np.ndarray]:
    """The estimate on lines, and ``sources[sample, source]`` for the extended record."""
    if is_fixed(regularizer):
        spectrum = grid.spectrum(record.read, record.start, record.stop)
        learned = grid.solve(grid.of_columns(spectrum), regularizer)
        return learned, _filter(grid, record, regularizer, learned)
    size = _padded_size(grid, record)
    if not isinstance(regularizer, Tuned) and size <= largest_size(grid.frf):
        return _solve_spectrum(Grid(grid.spr, size), record, regularizer)

    # A window makes X differ from H F, which a rule would take for noise. Each pass takes the
    # sources of the one before out of the windowed part, until only real noise is left.
    forward = Filter.forward(grid.frf.select(grid.spr.rows[grid.spr.training]), grid.sample_rate)
    sources, misfit = np.zeros((0, grid.frf.shape[2])), np.inf
    for _ in range(_MOST_PASSES):
        learned = None  # frees the last pass
        learned = grid.solve(_averaged(grid, record, forward, sources), regularizer)
        del sources
        sources = _filter(grid, record, regularizer, learned)
        misfit, before = _misfit(grid, learned), misfit
        if misfit < _EXACT or misfit > _PROGRESS * before:
            break
    return learned, sources


def residual_reader(record: Extended, forward: Filter, sources: Reader) -> Reader:
    """What the `sources` leave unexplained."""
    measured, predicted = record.read, forward.reader(sources)
    return lambda start, stop: measured(start, stop) - predicted(start, stop)


def leak_free_spectra(
    grid: Grid, sources: Reader, residual: Reader, window: np.ndarray, starts: range
) -> np.ndarray:
    """[line, response, frame]: windowed spectra, with the window on the known `sources` rather
    than on the responses that they cause."""
    known, rest = (frame_spectra(x, starts, window)[grid.lines] for x in (sources, residual))
    rest += grid.matrices @ known
    return rest


def _averaged(grid: Grid, record: Extended, forward: Filter, sources: np.ndarray):
    samples, hop, window = len(record.values), grid.size // 2, sine_window(grid.size)
    known, residual = reader((record.start, sources)), record.read
    if len(sources):
        residual = residual_reader(record, forward, known)
    spectra = partial(leak_free_spectra, grid, known, residual, window)
    total = cross_power(spectra, range(-hop, samples, hop))
    total *= grid.density(samples)
    return grid.of_cross_power(total, independent_frames(range(0, samples, hop), window))


def _padded_size(grid: Grid, record: Extended) -> int:
    """An FFT that holds the record, and the spread of the inverse filter beyond its ends."""
    return next_fast_len(record.stop - record.start + grid.size, real=True)


def _solve_spectrum(
    grid: Grid, record: Extended, regularizer: Regularizer
) -> tuple[Estimate, np.ndarray]:
    """Solve the FFT of the record itself, whose phase from line to line gives an impact away."""
    spectrum = grid.spectrum(record.read, record.start, record.stop)
    learned = grid.solve(grid.of_columns(spectrum), regularizer)
    found = np.zeros((grid.frf.shape[2], grid.size // 2 + 1), complex)
    found[:, grid.lines] = (
        learned.sources.values / np.sqrt(grid.density(len(record.values)))[:, 0]
    ).T
    return learned, _unwrapped(
        grid, record, np.roll(irfft(found, grid.size), -record.start, axis=1)
    )


def _filter(
    grid: Grid, record: Extended, regularizer: Regularizer, learned: Estimate
) -> np.ndarray:
    """Apply the inverse as a filter, on finer lines for as long as it outlasts the lines it has."""
    allowed = max(_FADING_SHARE * _misfit(grid, learned), _EXACT)
    fine, whole, largest = grid, _padded_size(grid, record), largest_size(grid.frf)
    while True:
        response = fine.inverse(regularizer, learned)
        if fine.size >= whole:
            block = record.read(record.start, record.start + fine.size)
            return _unwrapped(fine, record, multiply_spectra(response, block))
        inverse = Filter.centred(response, fine.size)
        kept = rfft(np.roll(inverse.taps, -inverse.lead, axis=2))
        lost = (response - kept)[:, :, :: fine.size // grid.size][:, :, grid.lines]
        error = _size(grid.matrices @ (lost.transpose(2, 0, 1) @ _columns(learned)), learned)
        size = fine.size * (2 if error < 10 * allowed else 4)
        size = whole if 2 * size > whole <= largest else min(size, largest // grid.size * grid.size)
        if error <= allowed or size <= fine.size:
            return inverse.apply(record.read, record.start, record.stop)
        fine = Grid(grid.spr, size)


def _unwrapped(grid: Grid, record: Extended, period: np.ndarray) -> np.ndarray:
    """[sample, source] from ``period[source, sample]``, which begins with the extended record."""
    length = record.stop - record.start
    if grid.lines.start == 0 and not grid.matrices[0].any():
        # Accelerometers miss the mean of a force, but in the padding that force is zero.
        period -= period[:, length:].mean(axis=1, keepdims=True)
    return period[:, :length].T.copy()


def _columns(learned: Estimate) -> np.ndarray:
    problem = learned.spectral
    return problem.responses.columns()[0][:, problem.training]


def _size(responses: np.ndarray, learned: Estimate) -> float:
    """The norm of ``responses[line, response, column]``, with each channel over its measured one."""
    power, measured = (
        np.einsum("lrc,lrc->r", x, x.conj()).real for x in (responses, _columns(learned))
    )
    return float(np.sqrt(np.mean(power / np.where(measured > 0, measured, np.inf))))


def _misfit(grid: Grid, learned: Estimate) -> float:
    sources = learned.spectral.coordinates[1].back(learned.solution.sources)
    return _size(_columns(learned) - grid.matrices @ sources, learned)
