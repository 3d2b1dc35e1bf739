"""The data that one model is learned from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..blocks import map_lines
from ..system import System, adjoint
from .frfs import Rows, cached, positions


@dataclass(frozen=True, eq=False)
class Band:
    """The lines at which some columns of a system have something to say.

    Attributes
    ----------
    frfs, frf_std : [line, response, source], to be read in slices
    columns : [line, response, column]
        A square root of the cross-power of one measurement.
    draws
        How many complex measurements were averaged into it.
    phased
        Whether it is a single spectrum, whose phase means something from line to line.
    """

    frfs: Any
    columns: np.ndarray
    positions: np.ndarray
    draws: float
    phased: bool
    frf_std: Any
    noise_variance: np.ndarray | None

    @classmethod
    def of(cls, system: System, index: np.ndarray, columns: np.ndarray) -> "Band":
        """`columns` are those of the group, at the lines `index`."""
        _, responses, count = columns.shape
        root = columns if system.averages else columns / np.sqrt(count)
        if count > responses:
            root = map_lines(_narrow, root, line_bytes=2 * root[0].nbytes)
        return cls(
            cached(Rows(system.matrices, index)),
            root,
            positions(system, index),
            (system.averages or count) * (1.0 if system.dtype.kind == "c" else 0.5),
            count == 1 and not system.averages,
            None if system.matrix_std is None else cached(Rows(system.matrix_std, index)),
            None if system.noise is None else np.asarray(system.noise[index], float) ** 2,
        )

    def __len__(self) -> int:
        return len(self.columns)


def squared(values: np.ndarray) -> np.ndarray:
    return values.real**2 + values.imag**2


def balance(band: Band) -> tuple[np.ndarray, np.ndarray]:
    """Powers for each response and each source, in which all FRFs are of like size.

    They follow any change of units, and every prior is stated in terms of them.
    """
    size = band.frfs[:1].size
    step = max(1, 2**20 // size)  # fixed, so that the sum does not depend on the block size
    gain = sum(squared(band.frfs[i : i + step]).sum(axis=0) for i in range(0, len(band), step))
    gain = gain / len(band)
    measured = squared(band.columns).sum(axis=2).mean(axis=0)
    response, source = measured, np.ones(gain.shape[1])
    for _ in range(3):  # no more: parts that are not coupled would drift apart
        source = _reciprocal(_reciprocal(response) @ gain / len(gain))
        response = gain @ source / len(source)
    ratios = (measured * _reciprocal(response))[measured * response > 0]
    level = np.median(ratios) if ratios.size else 1.0
    response, source = level * response, level * source
    # What the FRFs do not link to anything has no natural scale, and needs none.
    response = np.where(response > 0, response, np.where(measured > 0, measured, 1))
    return response, np.where(source > 0, source, source.max() or 1)


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _narrow(root: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(adjoint(np.linalg.qr(adjoint(root), mode="r")))
