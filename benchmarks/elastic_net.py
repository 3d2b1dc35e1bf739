"""A 100-point lasso path and BIC, beside a loop of scikit-learn's `enet_path`.

scikit-learn solves the real-stacked system, to its default tolerance of 1e-4, on a sample of the
lines. It is timed on its own path, which spans three decades of λ, and on our longer one.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

import forcefinder_lite as ffl
from forcefinder_lite.regularization import System

from .timing import SIZES, print_table, seconds, simulation

SAMPLE = 20


def peer_loop(sample, parameters):
    for matrix, column, ours in zip(sample.matrices, sample.columns, parameters, strict=True):
        stacked = np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
        # Its squared error is divided by twice the number of rows.
        grid = {} if ours is None else {"alphas": ours / (2 * len(stacked))}
        enet_path(stacked, np.concatenate([column.real, column.imag])[:, 0], l1_ratio=1, **grid)


def measure(lines, responses, sources):
    test = simulation(lines, responses, sources)
    ours = seconds(lambda: ffl.SPR(test.frf, test.responses).elastic_net("bic")) / lines
    sample = System(test.frf.values, test.responses.values[..., None])[:: lines // SAMPLE]
    path = ffl.ElasticNet().factor(sample).path()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        short = seconds(lambda: peer_loop(sample, [None] * SAMPLE)) / SAMPLE
        long = seconds(lambda: peer_loop(sample, path.parameters)) / SAMPLE
    times = [1e3 * ours, 1e3 * short, short / ours, 1e3 * long, long / ours]
    return [f"{lines} × {responses} × {sources}", *times, path.points.gap.max()]


def main():
    header = [
        "size",
        "ms per line",
        "enet_path",
        "speed-up",
        "on our path",
        "speed-up",
        "worst gap",
    ]
    print_table(header, [measure(*size) for size in [*SIZES, (1000, 24, 8), (1000, 16, 40)]])


if __name__ == "__main__":
    main()
