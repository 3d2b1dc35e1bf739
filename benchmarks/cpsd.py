"""CPSDs in units of one single-threaded SVD, and least-drive optimization, beside ForceFinder."""

import tempfile
from pathlib import Path

import numpy as np

import forcefinder_lite as ffl

from .timing import SIZES, print_table, run_peer, seconds, simulation, svd_unit

AVERAGES = 50
CALLS = {
    "pinv": lambda spr: spr.pinv(),
    "Tikhonov, L-curve": lambda spr: spr.tikhonov("lcurve"),
    "Tikhonov, leave-one-out": lambda spr: spr.tikhonov("loo"),
    "solve": lambda spr: spr.solve(),
}
# Each line is a program of its own, and ForceFinder takes seconds for a large one: so, few lines.
RIGS = [(4, 30, 12), (100, 10, 4)]


def measurement(lines, responses, sources):
    """FRFs, the CPSD of independent forces with noise 30 dB down, and frequencies."""
    frf = simulation(lines, responses, sources).frf
    forces = np.random.default_rng(0).normal(size=(lines, sources, AVERAGES, 2)) @ [1, 1j]
    clean = ffl.Spectra(forces, frf.frequencies).through(frf)
    frames = ffl.structures.add_noise(clean, 30).values
    return np.array(frf), frames @ frames.conj().mT / AVERAGES, frf.frequencies


def problem(frfs, values, frequencies):
    return ffl.SPR(frfs, ffl.CPSD(values, frequencies, averages=AVERAGES))


def least_drive(arrays):
    """ForceFinder's task: less drive than the pseudo-inverse, with no larger error anywhere."""
    spr = problem(*arrays)
    tolerance = np.abs(ffl.analysis.level_error(spr.pinv()).channels)
    return ffl.control.least_drive(spr.frfs, spr.responses, tolerance)


def peer_seconds(solved, rigs):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{i}.npz" for i in range(1 + len(rigs))]
        for path, arrays in zip(paths, [solved, *rigs], strict=True):
            np.savez(path, *arrays)
        return run_peer("cpsd.py", *paths) or {}


def main():
    arrays = measurement(*SIZES[0])
    # The middles of equal stretches of the band.
    rigs = [[x[1::2] for x in measurement(2 * lines, *shape)] for lines, *shape in RIGS]
    peer, unit = peer_seconds(arrays, rigs), svd_unit(arrays[0])

    rows = []
    for name, call in CALLS.items():
        ours = seconds(lambda call=call: call(problem(*arrays)).sources) / unit
        theirs = peer[name] / unit if name in peer else None
        rows.append([name, ours, theirs, theirs and theirs / ours])
    rows.append(["one unit, in ms", 1e3 * unit, None, None])
    print_table([" × ".join(map(str, SIZES[0])), "units", "ForceFinder", "times faster"], rows)

    rows = []
    for i, (size, rig) in enumerate(zip(RIGS, rigs, strict=True)):
        ours = 1e3 * seconds(lambda rig=rig: least_drive(rig)) / size[0]
        theirs = 1e3 * peer["least drive"][i] / size[0] if peer else None
        rows.append([" × ".join(map(str, size)), ours, theirs, theirs and theirs / ours])
    print_table(["least drive", "ms per line", "ForceFinder", "times faster"], rows)

    spr = problem(*arrays)
    free = ffl.control.best_match(spr.frfs, spr.responses)
    max_rms = 0.5 * np.median(list(free.drive_rms.values()))
    notches = dict(enumerate(free.responses.autospectra.mean(axis=0)[:4]))
    limits = {"RMS limits": {"max_rms": max_rms}, "4 response limits": {"limits": notches}}
    limits["both"] = {"max_rms": max_rms, "limits": notches}
    rows = [
        [name, seconds(lambda o=options: ffl.control.best_match(spr.frfs, spr.responses, **o))]
        for name, options in limits.items()
    ]
    print_table([f"best match, {' × '.join(map(str, SIZES[0]))}", "seconds"], rows)


if __name__ == "__main__":
    main()
