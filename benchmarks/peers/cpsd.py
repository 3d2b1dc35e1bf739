"""ForceFinder's times on CPSDs, for `benchmarks.cpsd`.

The first .npz file is solved for its sources, and the drives of the others are reduced.
"""

import json
import sys
import time

import forcefinder
import numpy as np
import sdynpy
from sdynpy.core.sdynpy_coordinate import outer_product


def problem(path, lines=slice(None)):
    frfs, values, frequencies = (array[lines] for array in np.load(path).values())
    rows, columns = (
        sdynpy.coordinate_array(first + np.arange(count), 3)
        for first, count in zip((101, 1), frfs.shape[1:], strict=True)
    )
    kinds = sdynpy.data.FunctionTypes
    return [
        sdynpy.data_array(kind, frequencies, np.moveaxis(array, 0, -1), outer_product(rows, dofs))
        for kind, array, dofs in [
            (kinds.FREQUENCY_RESPONSE_FUNCTION, frfs, columns),
            (kinds.POWER_SPECTRAL_DENSITY, values, rows),
        ]
    ]


def once(data, *methods):
    start = time.perf_counter()
    spr = forcefinder.PowerSourcePathReceiver(*data)
    for method in methods:
        getattr(spr, method)()
    return time.perf_counter() - start


solved, *rigs = sys.argv[1:]
whole, tenth = problem(solved), problem(solved, slice(None, None, 10))
reduce = "manual_inverse", "reduce_drives_update"
once(problem(rigs[-1], slice(8)), *reduce)  # starts its worker processes
times = {
    "pinv": min(once(whole, "manual_inverse") for _ in range(3)),
    "Tikhonov, L-curve": once(whole, "auto_tikhonov_by_l_curve"),
    # It works line by line, and takes a minute for them all.
    "Tikhonov, leave-one-out": 10 * once(tenth, "auto_tikhonov_by_cv_rse"),
    "least drive": [once(problem(rig), *reduce) for rig in rigs],
}
print(json.dumps(times))
