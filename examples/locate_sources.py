"""
Where do the forces act?
========================

Three forces shake a plate, somewhere among 40 candidate points, and there are only 16 sensors.
Many sets of forces explain the responses. The elastic net looks for a small one.
"""

# %%
# Simulate the test, with noise 25 dB below the responses.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

plate, frequencies = ffl.structures.plate(), np.linspace(50, 1000, 200)
sensors = plate.points(16)
candidates = plate.size * (np.indices((8, 5)).reshape(2, -1).T + 1) / [9, 6]
frf = plate.frf(frequencies, sensors, candidates)
acting = np.isin(np.arange(40), [8, 21, 33])
forces = ffl.structures.random_forces(frf, level_range_db=6)
forces = forces.replace(values=forces.values * acting)
spr = ffl.SPR(frf, ffl.structures.add_noise(forces.through(frf), snr_db=25))

# %%
# Tikhonov spreads the load over every candidate. The lasso picks a few at each line, though not
# always the same ones. With ``band=True`` all the lines decide together.

estimates = {
    "tikhonov()": spr.tikhonov(),
    "elastic_net()": spr.elastic_net(),
    "elastic_net(band=True)": spr.elastic_net(band=True),
}

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), sharey=True, layout="constrained")
for ax, (name, estimate) in zip(axes, estimates.items(), strict=True):
    found = estimate.sources.values
    error = np.linalg.norm(found - forces.values) / np.linalg.norm(forces.values)
    ax.plot(*candidates.T, ".", color="0.75", markersize=3, label="Candidate", zorder=0)
    ax.plot(*sensors.T, "^", color="0.4", markersize=5, label="Sensor")
    for values, style in [
        (found, {"color": "C0", "linewidths": 0, "label": "Estimated force"}),
        (forces.values, {"facecolors": "none", "edgecolors": "C3", "label": "True force"}),
    ]:
        ax.scatter(*candidates.T, s=900 * np.sqrt(np.mean(np.abs(values) ** 2, axis=0)), **style)
    ax.set(title=f"{name}: {error:.0%} error", xlabel="x (m)", aspect="equal")
    ax.set(xlim=(0, plate.size[0]), ylim=(0, plate.size[1]))
axes[0].set(ylabel="y (m)")
legend = figure.legend(
    *axes[0].get_legend_handles_labels(),
    title="The area of a circle is the RMS force",
    loc="outside lower center",
    ncols=4,
    frameon=False,
)
for handle in legend.legend_handles[2:]:
    handle.set_sizes([80])
plt.show()
