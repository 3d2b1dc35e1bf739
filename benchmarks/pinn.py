"""`pinn` against known eigenvalues, beside Chebyshev collocation and a PyTorch network.

An argument sets the number of seeds for the 2-D problems. TORCH_PYTHON names an interpreter
that has PyTorch, if this one has not.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from numpy.polynomial import chebyshev
from scipy import linalg, optimize, special
from threadpoolctl import threadpool_limits

from forcefinder_lite import pinn

from .timing import print_table, seconds

K = np.arange(1, 12)
UNIT, SQUARE = pinn.Interval(0, 1), pinn.Rectangle((0, 1), (0, 1))
ELL = pinn.Polygon([(-1, -1), (1, -1), (1, 0), (0, 0), (0, 1), (-1, 1)])
FIXED, CANTILEVER = pinn.Dirichlet(), {"left": pinn.Clamped(), "right": pinn.Free()}
STRING = pinn.Eigenproblem(UNIT, {2: -1}, boundary=FIXED)
LEGENDRE = pinn.Eigenproblem(pinn.Interval(-1, 1), {2: lambda x: 1 - x**2, 1: lambda x: -2 * x})


def roots(function, count):
    grid = np.arange(1, 40, 0.1)
    starts = grid[np.flatnonzero(np.diff(np.sign([function(x) for x in grid])))[:count]]
    return np.array([optimize.brentq(function, x, x + 0.1, xtol=1e-15) for x in starts])


def taper_determinant(beta):
    """The shapes of a beam whose depth is ξ = 1 − x/2 are Bessel functions of 4β√ξ."""
    kinds = ((special.jv, -1), (special.yv, -1), (special.iv, 1), (special.kv, -1))
    ends = enumerate((1, 1, 0.5, 0.5))
    return np.linalg.det(
        [[s**n * z(n + 1, 4 * beta * xi**0.5) for z, s in kinds] for n, xi in ends]
    )


def round_plate(b, n):
    return special.jv(n, b) * special.iv(n + 1, b) + special.iv(n, b) * special.jv(n + 1, b)


def interval_cases():
    """Name, problem, exact eigenvalues, ``near``, and a Chebyshev size that was picked by trial."""
    state = partial(pinn.Eigenproblem, UNIT)
    depth = pinn.derivative(2, {2: lambda x: (1 - x / 2) ** 3})
    well = pinn.Eigenproblem(pinn.Interval(-10, 10), {2: -1, 0: np.square}, boundary=FIXED)
    clamped = roots(lambda b: np.cos(b) + 1 / np.cosh(b), 6) ** 4
    free = np.r_[0, 0, roots(lambda b: np.cos(b) - 1 / np.cosh(b), 4) ** 4]
    tapered = roots(taper_determinant, 6) ** 4
    return [
        ("standing wave, 10 modes", STRING, (K[:10] * np.pi) ** 2, 0, 40),
        ("standing wave, k = 25", STRING, np.array([625 * np.pi**2]), 6100, 72),
        ("Legendre, 11 modes", LEGENDRE, -K * (K - 1.0), 0, 16),
        ("cantilever, 6 modes", state({4: 1}, 1, CANTILEVER), clamped, 0, 32),
        ("free-free beam, 6 modes", state({4: 1}, 1, pinn.Free()), free, 0, 32),
        ("tapered beam, 6 modes", state(depth, lambda x: 1 - x / 2, CANTILEVER), tapered, 0, 36),
        ("oscillator, 10 modes", well, 2 * K[:10] - 1.0, 0, 100),
        ("−u″ + 10u′, 6 modes", state({2: -1, 1: 10}, 1, FIXED), 25 + (K[:6] * np.pi) ** 2, 0, 32),
    ]


def plane_cases():
    membrane = partial(pinn.Eigenproblem, operator=-pinn.laplacian(), boundary=FIXED)
    plate = partial(pinn.Eigenproblem, operator=pinn.biharmonic(), boundary=pinn.Clamped())
    drum = np.sort(np.ravel([special.jn_zeros(n, 2) for n in range(-2, 3)]))[:6] ** 2
    rim = np.sort(np.ravel([roots(partial(round_plate, n=abs(n)), 2) for n in range(-2, 3)]))[:6]
    return [
        ("square membrane, 6 modes", membrane(SQUARE), np.pi**2 * np.array([2, 5, 5, 8, 10, 10])),
        ("disc membrane, 6 modes", membrane(pinn.Disc()), drum),
        ("L-shaped membrane", membrane(ELL), np.array([9.6397238440219])),
        ("clamped square plate", plate(SQUARE), np.array([1294.9339795917])),
        ("clamped round plate, 6 modes", plate(pinn.Disc()), rim**4),
    ]


def collocate(problem, count, near, size):
    """Chebyshev polynomials at Gauss points, with a row for each boundary condition."""
    domain = problem.domain

    def rows(points, operator):
        table = chebyshev.chebvander((points[:, 0] - domain.center) / domain.half_widths, size - 1)
        slope = np.vstack([chebyshev.chebder(np.eye(size)), np.zeros(size)]) / domain.half_widths
        power = partial(np.linalg.matrix_power, slope)
        return sum(c[:, None] * table @ power(order) for (order,), c in operator.items())

    edges = {side: domain.edge(side, None) for side in domain.sides}
    ends = [rows(e.points, c.expand(e)) for s, e in edges.items() for c in problem.conditions(s, e)]
    points = domain.center + domain.half_widths * chebyshev.chebpts1(size - len(ends))[:, None]
    stiffness = np.vstack([rows(points, problem.expand(points)), *ends])
    mass = np.vstack([rows(points, {(0,): problem.weigh(points)}), np.zeros((len(ends), size))])
    inverses = linalg.eigvals(
        linalg.lu_solve(linalg.lu_factor(stiffness - (near - 1) * mass), mass)
    )
    eigenvalues = near - 1 + 1 / inverses[inverses != 0]
    return eigenvalues[np.argsort(np.abs(eigenvalues - near))[:count]]


def error(found, exact):
    """The worst relative error; for a rigid mode, relative to the first elastic one."""
    sizes = np.maximum(np.abs(exact), np.abs(exact[exact != 0]).min())
    return f"{(np.abs(found - exact) / sizes).max():.0e}"


def over_seeds(call, exact, seeds):
    """The worst error and the median time."""
    found, times = [], []
    for seed in range(seeds):
        start = time.perf_counter()
        found.append(call(seed=seed).eigenvalues)
        times.append(time.perf_counter() - start)
    return error(np.array(found), exact), float(np.median(times))


def torch_results():
    python = os.environ.get("TORCH_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import torch"], capture_output=True).returncode:
        return {}
    script = Path(__file__).parent / "peers" / "pinn_recipe.py"
    return json.loads(subprocess.check_output([python, script]))


def main(plane_seeds=3):
    rows = []
    with threadpool_limits(1):
        for name, problem, exact, near, size in interval_cases():
            ours = over_seeds(partial(pinn.solve, problem, len(exact), near=near), exact, 10)
            peer = partial(collocate, problem, len(exact), near, size)
            rows.append([name, *ours, error(peer(), exact), seconds(peer, budget=0.05)])
    for name, problem, exact in plane_cases():
        ours = over_seeds(partial(pinn.solve, problem, len(exact)), exact, plane_seeds)
        rows.append([name, *ours, None, None])
    print_table(["solve", "error", "seconds", "Chebyshev error", "Chebyshev seconds"], rows)

    rows, peer = [], torch_results()
    searches = [("string", STRING, 400, 49 * np.pi**2), ("Legendre", LEGENDRE, 100, -110)]
    for name, problem, above, exact in searches:
        ours = over_seeds(partial(pinn.search, problem, above), np.array([exact]), 10)
        rows.append([f"{name} above {above}", f"{exact:.2f}", *ours, *peer.get(name, [None] * 2)])
    print_table(["search", "λ", "error", "seconds", "PyTorch λ", "PyTorch seconds"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
