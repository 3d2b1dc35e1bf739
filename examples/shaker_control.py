"""
How do four shakers meet a specification within their limits?
=============================================================

A random vibration test asks for the same spectrum at three places on a plate. The shakers are too
weak for the plain solution, and a fragile part must be protected. Turning everything down would
meet both limits, and miss the specification everywhere.
"""

# %%
# The specification is a breakpoint table, with the cross terms that the plate finds natural.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

plate, frequencies = ffl.structures.plate(damping=0.03), np.arange(50, 801, 2.5)
frf = plate.frf(frequencies, plate.points(4, seed=2), plate.points(4, spread=0.8, seed=3)).to("g")
*controlled, fragile = frf.responses
table = [(50, 0.004), (120, 0.02), (500, 0.02), (800, 0.008)]
spec = ffl.CPSD.from_breakpoints(dict.fromkeys(controlled, table), frequencies, "g")
spec = spec.with_cross_terms(frf)

# %%
# Each shaker may give 60% of what the busiest one would need, and the fragile part may see
# 0.02 g²/Hz.

free = ffl.control.best_match(frf, spec)
max_rms, limit = 0.6 * max(free.drive_rms.values()), 0.02
limited = ffl.control.best_match(frf, spec, max_rms=max_rms, limits={fragile: limit})

gains = np.minimum(0.6**2, limit / free.responses[fragile])
turned_down = free.responses.replace(values=free.responses.values * gains[:, None, None])
print("turned down:", ffl.analysis.level_error(turned_down, spec))
print("best match: ", limited.error)

# %%
# If ±3 dB is good enough, and the cross terms are free, far less drive will do.

least = ffl.control.least_drive(frf, spec, tolerance=3)
designs = {"no limits": free, "best match": limited, "least drive, ±3 dB": least}

# %%
# The best match keeps both limits by sharing the work differently between the shakers.

figure, axes = plt.subplot_mosaic(
    "AC;BC", width_ratios=[3, 1], figsize=(10, 6), layout="constrained"
)
level = spec[controlled[0]]
axes["A"].fill_between(frequencies, level / 2, level * 2, color="0.9", label="specification ±3 dB")
axes["A"].semilogy(frequencies, turned_down[controlled[0]], "C3", lw=1, label="turned down")
axes["A"].semilogy(frequencies, limited.responses[controlled[0]], "C0", label="best match")
axes["A"].set(title=f"Control channel {controlled[0]}", ylabel="g²/Hz")
axes["B"].semilogy(frequencies, free.responses[fragile], "0.6", label="no limits")
axes["B"].semilogy(frequencies, limited.responses[fragile], "C0", label="best match")
axes["B"].axhline(limit, color="k", linestyle="--", lw=1, label="limit")
axes["B"].set(title=f"Fragile part {fragile}", xlabel="Frequency (Hz)", ylabel="g²/Hz")
for i, ((name, design), color) in enumerate(zip(designs.items(), ["0.6", "C0", "C2"], strict=True)):
    axes["C"].bar(
        np.arange(4) + 0.27 * (i - 1), design.drive_rms.values(), 0.27, color=color, label=name
    )
axes["C"].axhline(max_rms, color="k", linestyle="--", lw=1)
axes["C"].set(title="Shakers", xticks=range(4), xticklabels=frf.sources, ylabel="RMS force (N)")
axes["C"].margins(y=0.22)
for name, place in {"A": (0.14, 0.03), "B": "lower right", "C": "upper left"}.items():
    axes[name].legend(loc=place, frameon=False)
plt.show()
