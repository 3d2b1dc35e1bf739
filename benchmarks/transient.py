"""Time histories beside ForceFinder. With --long, the memory of ten minutes of 32 channels."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import forcefinder_lite as ffl
from forcefinder_lite import structures

from .timing import peak_bytes, print_table, run_peer, seconds


def simulation(duration, sample_rate, responses, sources):
    """Random forces on a plate, with lines 1 Hz apart and noise 30 dB down."""
    plate, rng = structures.plate(), np.random.default_rng(0)
    frf = plate.frf(
        np.arange(sample_rate // 2 + 1),
        plate.points(responses),
        plate.points(sources, seed=1),
        response="displacement",
    )
    forces = ffl.TimeHistory(rng.normal(size=(duration * sample_rate, sources)), sample_rate)
    return frf, forces, structures.add_noise(forces.through(frf), 30)


def error(sources, forces):
    return float(np.linalg.norm(sources.values - forces.values) / np.linalg.norm(forces.values))


def speed():
    frf, forces, record = simulation(20, 4096, 12, 4)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "record.npz"
        arrays = {"frfs": frf.values, "record": record.values, "forces": forces.values}
        np.savez(path, frequencies=frf.frequencies, sample_rate=record.sample_rate, **arrays)
        peer = run_peer("transient.py", path) or []
    calls = {
        "pseudo-inverse": (lambda: ffl.SPR(frf, record).pinv().sources, "2"),
        "Tikhonov by L-curve": (lambda: ffl.SPR(frf, record).tikhonov("lcurve").sources, "20"),
        "solve()": (lambda: ffl.SPR(frf, record).solve().sources, None),
    }
    rows = []
    for index, (name, (call, target)) in enumerate(calls.items()):
        ours = seconds(call)
        theirs, their_error = peer[index] if index < len(peer) else (None, None)
        faster = theirs and theirs / ours
        rows.append([name, ours, theirs, faster, target, error(call(), forces), their_error])
    header = ["seconds", "ForceFinder", "times faster", "target", "error", "ForceFinder's error"]
    print_table(["20 s × 4096 Hz, 12 × 4", *header], rows)


def memory():
    frf, forces, record = simulation(600, 8192, 32, 8)
    spr, rows = ffl.SPR(frf, record), []
    for name, call in {"pseudo-inverse": spr.pinv, "solve()": spr.solve}.items():
        start = time.perf_counter()
        extra = peak_bytes(call) - forces.values.nbytes
        rows.append([name, time.perf_counter() - start, extra / 1e9, "1"])
    print_table(
        ["600 s × 8192 Hz, 32 × 8", "seconds", "GB beyond input and output", "target"], rows
    )


def main():
    speed()
    if "--long" in sys.argv:
        memory()


if __name__ == "__main__":
    main()
