"""Every solver with every rule on every kind of data, and pinn: time and peak memory.

Each cell is milliseconds / megabytes, from making the problem to having its sources.
"""

import time
from functools import partial

import numpy as np
from tqdm import tqdm

import forcefinder_lite as ffl
from forcefinder_lite import pinn

from .timing import peak_bytes, print_table, simulation

SIZES = {"small": (129, 6, 2), "large": (1025, 12, 4)}  # lines, responses, sources
SAMPLE_RATE, FRAMES = 4096, 16
NAMED_RULES = ["lcurve", "gcv", "evidence", "aic", "aicc", "bic", "discrepancy", "kfold", "loo"]
RULES = {"default": None, **{name: name for name in NAMED_RULES}, "Bound": ffl.Bound(0.1)}
METHODS = {
    "pinv": ffl.SPR.pinv,
    "solve": ffl.SPR.solve,
    **{
        f"{solver} {name}": partial(getattr(ffl.SPR, solver), parameter=rule)
        for solver, given in [("tsvd", 2), ("tikhonov", 1e-2), ("elastic_net", 1e-2)]
        for name, rule in {"given": given, **RULES}.items()
        if name != "evidence" or solver == "tikhonov"
    },
}


def problems(lines, responses, sources):
    """For each kind: the FRFs, the responses, and the level of their noise."""
    test, plate = simulation(lines, responses, sources), ffl.structures.plate()
    points = plate.points(responses), plate.points(sources, spread=0.4, seed=1)
    frf = plate.frf(np.linspace(0, SAMPLE_RATE / 2, lines), *points)
    samples = np.random.default_rng(0).normal(size=(2 * (lines - 1) * FRAMES, sources))
    clean = ffl.TimeHistory(samples, SAMPLE_RATE).through(frf)
    record, noise = ffl.structures.add_noise(clean, 30), 0.03 * clean.values.std()
    cpsd = ffl.estimate_cpsd(record, 2 * (lines - 1) / SAMPLE_RATE)
    return {
        "spectra": (test.frf, test.responses, 0.03 * test.responses.values.std()),
        "CPSD": (frf, cpsd, noise / np.sqrt(SAMPLE_RATE / 2)),
        "time": (frf, record, noise),
    }


def measure(call):
    """A slow call is timed once, and runs once more for its memory."""
    peak, times = peak_bytes(call), []
    while len(times) < 3 and sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{1e3 * min(times):.0f} / {peak / 1e6:.0f}"


def estimate(name, frf, responses, noise):
    spr = ffl.SPR(frf, responses, noise=noise if "discrepancy" in name else None)
    return METHODS[name](spr).sources


def main():
    columns = {
        f"{kind}, {size}": problem
        for size, shape in SIZES.items()
        for kind, problem in problems(*shape).items()
    }
    for method in METHODS.values():  # compiles, outside of the figures
        method(ffl.SPR(*columns["spectra, small"][:2], noise=1))
    rows = [
        [name, *(measure(partial(estimate, name, *problem)) for problem in columns.values())]
        for name in tqdm(METHODS, leave=False)
    ]
    print_table(["call", *columns], rows)

    string = pinn.Eigenproblem(pinn.Interval(0, 1), {2: -1}, boundary=pinn.Dirichlet())
    laplacian = {(2, 0): -1, (0, 2): -1}
    drum = pinn.Eigenproblem(pinn.Rectangle((0, 2), (0, 1)), laplacian, boundary=pinn.Dirichlet())
    calls = {
        "solve, string, 3 and 30 modes": [partial(pinn.solve, string, count=n) for n in (3, 30)],
        "solve, membrane, 2 and 12 modes": [partial(pinn.solve, drum, count=n) for n in (2, 12)],
        "search, string, above 50 and 5000": [
            partial(pinn.search, string, above=c) for c in (50, 5e3)
        ],
    }
    print_table(["pinn", *SIZES], [[name, *map(measure, pair)] for name, pair in calls.items()])


if __name__ == "__main__":
    with ffl.settings(progress=False):
        main()
