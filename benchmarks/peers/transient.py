"""ForceFinder's times on the record in an .npz file. Run by `benchmarks.transient`."""

import json
import sys
import time

import forcefinder
import numpy as np
import sdynpy

data = np.load(sys.argv[1])
frfs, record = data["frfs"], data["record"]
responses = sdynpy.coordinate_array(101 + np.arange(frfs.shape[1]), 3)
sources = sdynpy.coordinate_array(1 + np.arange(frfs.shape[2]), 3)
kinds = sdynpy.data.FunctionTypes
frf = sdynpy.data_array(
    kinds.FREQUENCY_RESPONSE_FUNCTION,
    data["frequencies"],
    np.moveaxis(frfs, 0, -1),
    sdynpy.coordinate.outer_product(responses, sources),
)
history = sdynpy.data_array(
    kinds.TIME_RESPONSE, np.arange(len(record)) / data["sample_rate"], record.T, responses[:, None]
)


def measure(method, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        spr = forcefinder.TransientSourcePathReceiver(frf, history)
        getattr(spr, method)()
        times.append(time.perf_counter() - start)
    found, forces = spr.force.ordinate.T, data["forces"]
    length = min(len(found), len(forces))
    error = np.linalg.norm(found[:length] - forces[:length]) / np.linalg.norm(forces)
    return min(times), float(error)


print(json.dumps([measure("manual_inverse", 10), measure("auto_tikhonov_by_l_curve", 1)]))
