"""Regularization that follows the signal, frame by frame."""

from __future__ import annotations

import numpy as np

from ..data.averaging import sine_window
from ..data.filtering import Filter, full_band, multiply_spectra, reader
from ..data.frequencies import nearest_lines
from ..data.interpolation import fade
from ..regularization import Regularizer
from ..regularization.blocks import run_blocks
from .ends import Extended
from .grid import Grid
from .whole import leak_free_spectra, residual_reader

_TAPERS = 2


def solve_frames(
    grid: Grid, record: Extended, regularizer: Regularizer, first: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regularize each frame of `size` samples anew, and cross-fade between the frames.

    A structure may ring for longer than a frame. So each frame works on the `first` estimate of
    the sources, which has no such memory, and on the responses that this leaves unexplained.

    Returns
    -------
    sources : [sample, source]
    parameters : [frame, line]
        At the lines of `grid`.
    variances : [frame, source]
    """
    spr, hop, samples = grid.spr, size // 2, len(record.values)
    coarse, fine = Grid(spr, size), Grid(spr, 4 * size)
    forward = Filter.forward(grid.frf.select(spr.rows[spr.training]), grid.sample_rate)
    margin = (fine.size - size) // 2
    surround = np.concatenate([fade(margin)[::-1], np.ones(size), fade(margin)])
    matrices = full_band(fine.matrices, fine.lines, fine.size)
    nearest = nearest_lines(coarse.frf.frequencies, grid.frf.frequencies)
    known = reader((record.start, first))
    unexplained = residual_reader(record, forward, known)

    def solve_run(starts: range) -> list[tuple[np.ndarray, ...]]:
        low = starts[0] - margin
        residual = reader((low, unexplained(low, starts[-1] + size + margin).T))
        tapers = [sine_window(size, order + 1) for order in range(_TAPERS)]
        spectra = np.stack(
            [leak_free_spectra(coarse, known, residual, x, starts) for x in tapers], axis=3
        )
        spectra *= np.sqrt(coarse.density(_TAPERS * hop))[..., None]
        results = []
        for start, columns in zip(starts, spectra.transpose(2, 0, 1, 3), strict=True):
            problem = coarse.of_cross_power(columns @ columns.conj().mT, _TAPERS)
            learned = coarse.solve(problem, regularizer)
            span = start - margin, start + size + margin
            responses = (
                multiply_spectra(matrices, known(*span) * surround) + residual(*span) * surround
            )
            found = multiply_spectra(fine.inverse(regularizer, learned), responses)
            variance = learned.variance().sum(axis=(0, 2)) * grid.sample_rate / size
            results.append(
                (
                    found[:, margin : margin + size].T * tapers[0][:, None] ** 2,
                    learned.parameter[nearest],
                    variance,
                )
            )
        return results

    starts = range(-hop, samples, hop)
    count = max(grid.size // hop, 4)
    blocks = [slice(i, i + count) for i in range(0, len(starts), count)]
    frames = (frame for run in run_blocks(solve_run, blocks, starts) for frame in run)
    sources, parameters, variances = np.zeros((samples + 3 * hop, first.shape[1])), [], []
    for start, (found, parameter, variance) in zip(starts, frames, strict=True):
        sources[start + hop : start + hop + size] += found
        parameters.append(parameter)
        variances.append(variance)
    return sources, np.array(parameters), np.array(variances)
