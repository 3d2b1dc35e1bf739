"""ForceFinder's times on the problem in an .npz file. Run by `benchmarks.spectra`."""

import json
import sys
import time

import forcefinder
import numpy as np
import sdynpy

frfs, measured, frequencies = np.load(sys.argv[1]).values()
responses = sdynpy.coordinate_array(101 + np.arange(frfs.shape[1]), 3)
sources = sdynpy.coordinate_array(1 + np.arange(frfs.shape[2]), 3)
pairs = sdynpy.coordinate.outer_product(responses, sources)
kinds = sdynpy.data.FunctionTypes
frf = sdynpy.data_array(
    kinds.FREQUENCY_RESPONSE_FUNCTION, frequencies, np.moveaxis(frfs, 0, -1), pairs
)
spectra = sdynpy.data_array(kinds.SPECTRUM, frequencies, measured.T, responses[:, None])

CALLS = {
    "pinv": lambda spr: spr.manual_inverse(),
    "Tikhonov, fixed λ": lambda spr: spr.manual_inverse(
        method="tikhonov", regularization_parameter=1e-3
    ),
    "Tikhonov, L-curve": lambda spr: spr.auto_tikhonov_by_l_curve(),
    "Tikhonov, leave-one-out": lambda spr: spr.auto_tikhonov_by_cv_rse(),
    "Tikhonov, 5-fold": lambda spr: spr.auto_tikhonov_by_cv_rse(
        cross_validation_type="k-fold", number_folds=5
    ),
    "TSVD, L-curve": lambda spr: spr.auto_truncation_by_l_curve(),
}


def seconds(call):
    """The best of up to three runs. A slow call runs once."""
    times = []
    while len(times) < 3 and sum(times) < 8:
        start = time.perf_counter()
        call(forcefinder.LinearSourcePathReceiver(frf, spectra))
        times.append(time.perf_counter() - start)
    return min(times)


print(json.dumps({name: seconds(call) for name, call in CALLS.items()}))
