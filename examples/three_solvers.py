"""
TSVD, Tikhonov or the elastic net?
==================================

Each solver assumes something about the forces, and wins where that is true. ``spr.solve()`` learns
what to assume from the data.
"""

# %%
# The same ten points on a plate are loaded in two ways: all alike, or only two of them.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

plate, frequencies = ffl.structures.plate(), np.linspace(100, 1200, 400)
frf = plate.frf(frequencies, plate.points(16), plate.points(10, spread=0.6, seed=1))
alike = ffl.structures.random_forces(frf, level_range_db=0)
loads = {
    "Ten forces of one size": alike,
    "Two forces among ten candidates": alike.replace(
        values=alike.values * (np.arange(10) % 5 == 0)
    ),
}

# %%
# With no argument, each solver picks its own parameter at every line.

figure, axes = plt.subplots(1, 2, figsize=(11, 4.5), sharey=True, layout="constrained")
for ax, (title, forces) in zip(axes, loads.items(), strict=True):
    spr = ffl.SPR(frf, ffl.structures.add_noise(forces.through(frf), snr_db=25))
    for solver in spr.tsvd, spr.tikhonov, spr.elastic_net, spr.solve:
        squares = np.abs([solver().sources.values - forces.values, forces.values]) ** 2
        missed, whole = squares.reshape(2, 20, -1).sum(axis=2)  # in bands of twenty lines
        label = f"{solver.__name__}(): {np.sqrt(missed.sum() / whole.sum()):.0%}"
        ax.semilogy(frequencies[10::20], 100 * np.sqrt(missed / whole), ".-", label=label)
    ax.set(title=title, xlabel="Frequency (Hz)")
    ax.legend(title="Error over the whole band", frameon=False, ncols=2, loc="upper right")
axes[0].set(ylabel="Error in the forces (%)", ylim=(1, 300))
axes[0].yaxis.set_major_formatter("{x:g}")
plt.show()
