"""Regularization that follows the signal, frame by frame."""

from __future__ import annotations

import numpy as np

from ..data.averaging import sine_window
from ..data.filtering import full_band, multiply_spectra, reader
from ..data.frequencies import nearest_lines
from ..data.interpolation import fade
from ..estimate import Estimate
from ..regularization import Regularizer
from ..regularization.blocks import run_blocks
from .grid import Grid
from .split import Split

_TAPERS = 2  # orthogonal windows, whose spectra are averaged in each frame
_SURROUND = 4  # frames that the filter of one frame sees


def solve_frames(
    grid: Grid, split: Split, regularizer: Regularizer, hop: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regularize anew in frames that are `hop` samples apart, and cross-fade between them.

    Returns
    -------
    sources : [sample, source]
    parameters : [frame, line]
        At the lines of `grid`.
    variances : [frame, source]
    """
    size, samples = 2 * hop, grid.spr.responses.shape[0]
    coarse, fine = Grid(grid.spr, size), Grid(grid.spr, _SURROUND * size)
    margin = (fine.size - size) // 2
    nearest = nearest_lines(coarse.frf.frequencies, grid.frf.frequencies)

    def solve_run(starts: range) -> list[tuple[np.ndarray, ...]]:
        first = starts[0] - margin
        residual = split.residual(first, starts[-1] + size + margin)
        held = Split(split.sources, reader((first, residual.T)))
        results = []
        for start in starts:
            learned = _learn(coarse, held, regularizer, start)
            found = _apply(fine, held, learned, start - margin, margin)
            variance = learned.variance().sum(axis=(0, 2)) * grid.sample_rate / size
            results.append((found, learned.parameter[nearest], variance))
        return results

    starts, count = range(-hop, samples, hop), max(grid.size // hop, _SURROUND)
    blocks = [slice(first, first + count) for first in range(0, len(starts), count)]
    frames = (frame for run in run_blocks(solve_run, blocks, starts) for frame in run)
    sources, parameters, variances = np.empty((samples, grid.frf.shape[2])), [], []
    for start, (found, parameter, variance) in zip(starts, frames, strict=True):
        rising, falling = sources[max(start, 0) : start + hop], sources[start + hop : start + size]
        rising += found[: len(rising)]
        falling[:] = found[hop : hop + len(falling)]
        parameters.append(parameter)
        variances.append(variance)
    return sources, np.array(parameters), np.array(variances)


def _learn(grid: Grid, split: Split, regularizer: Regularizer, start: int) -> Estimate:
    windows = [sine_window(grid.size, order + 1) for order in range(_TAPERS)]
    columns = np.dstack([split.spectra(grid, x, range(start, start + 1)) for x in windows])
    density = columns @ columns.conj().mT * grid.density(np.square(windows).sum())
    return grid.solve(grid.of_cross_power(density, _TAPERS), regularizer)


def _apply(grid: Grid, split: Split, learned: Estimate, start: int, margin: int) -> np.ndarray:
    """[sample, source] of the frame within the `margin` of a stretch, faded in and out."""
    assert split.sources is not None
    size, span = grid.size - 2 * margin, (start, start + grid.size)
    window = np.concatenate([fade(margin)[::-1], np.ones(size), fade(margin)])
    forward = full_band(grid.matrices, grid.lines, grid.size)
    responses = multiply_spectra(forward, split.sources(*span) * window)
    found = multiply_spectra(grid.inverse(learned), responses + split.residual(*span) * window)
    return (found[:, margin:-margin] * sine_window(size) ** 2).T
