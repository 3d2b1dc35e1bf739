"""
How far can I trust these forces?
=================================

Five forces act close together on a plate, and one of the twelve accelerometers has come loose.
The estimate names that sensor, says where the data cannot tell the forces apart, and gives error
bars that we can check against the truth.
"""

# %%
# Simulate the test, and replace one channel by noise.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

plate, frequencies = ffl.structures.plate(), np.linspace(40, 1200, 600)
frf = plate.frf(frequencies, sensors=plate.points(12), sources=plate.points(5, spread=0.4, seed=1))
forces = ffl.structures.smooth_forces(frf)
measured = np.array(ffl.structures.add_noise(forces.through(frf), 35))
measured[:, 4] = measured.std() * np.random.default_rng(0).normal(size=(600, 2)) @ [1, 1j]

estimate = ffl.SPR(frf, ffl.Spectra(measured, frequencies, frf.responses)).solve()
print(estimate)

# %%
# ``std`` is the root of the expected squared error. A complex Gaussian error stays within 1.73
# of it 95% of the time.

sources, std = np.asarray(estimate.sources), np.asarray(estimate.std)
miss = np.abs(sources - forces.values)
print(f"Inside the 95% region: {np.mean(miss <= 1.73 * std):.1%}")

# %%
# Where the sensors see too little, the estimate shrinks toward zero and its band widens.

shown = estimate.diagnostics.determined.mean(axis=0).argmin()
figure, axes = plt.subplots(3, figsize=(9, 8), sharex=True, layout="constrained")
size, reach = np.abs(sources[:, shown]), 1.73 * std[:, shown]
band = np.maximum(size - reach, 0), size + reach
axes[0].fill_between(frequencies, *band, alpha=0.25, linewidth=0, label="95% band")
axes[0].plot(frequencies, size, linewidth=1, label="estimated")
axes[0].plot(frequencies, np.abs(forces.values[:, shown]), "k--", linewidth=1, label="true")
axes[0].set(title=f"Force {frf.sources[shown]}, the hardest to see", ylabel="Force (N)", ylim=0)
axes[1].semilogy(frequencies, miss[:, shown], ".", color="0.4", markersize=3, label="actual error")
axes[1].semilogy(frequencies, reach, linewidth=1.2, label="95% bound")
axes[1].set(ylabel="Error (N)")
axes[2].plot(frequencies, estimate.diagnostics.determined, linewidth=1, label=list(frf.sources))
axes[2].set(xlabel="Frequency (Hz)", ylabel="Share determined by the data", ylim=(0, 1.02))
for ax, place in zip(axes, ["upper right", "upper right", "lower right"], strict=True):
    ax.legend(frameon=False, ncols=5, loc=place)
plt.show()
