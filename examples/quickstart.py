"""
Which forces shake this plate?
==============================

Four forces act on a steel plate, and twelve accelerometers measure it through noise. One call
recovers the forces, with error bars and nothing to tune.
"""

# %%
# On a real test, the FRFs and the responses come from ``ffl.read``. Here they are simulated, so
# that the true forces are known.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

plate, frequencies = ffl.structures.plate(), np.linspace(90, 1000, 500)
frf = plate.frf(frequencies, sensors=plate.points(12), sources=plate.points(4, spread=0.4, seed=1))
forces = ffl.structures.smooth_forces(frf)
test = ffl.structures.Simulation(frf, ffl.structures.add_noise(forces.through(frf), 30), forces)

spr = ffl.SPR(test.frf, test.responses, validation=["112Z+"])
estimate = spr.solve()
print(estimate)
print(f"Error against the true forces: {test.error(estimate.sources):.1%}")
print(f"With plain inversion instead:  {test.error(spr.pinv().sources):.1%}")

# %%
# At low frequencies the plate moves as a whole, the forces look alike to the sensors, and the
# error band widens to say so.

figure, axes = plt.subplots(2, 2, figsize=(11, 6), sharex=True, layout="constrained")
for ax, dof in zip(axes.flat, test.forces.dofs, strict=True):
    size, reach = np.abs(estimate.sources[dof]), 1.73 * estimate.std[dof]
    ax.fill_between(
        frequencies,
        np.maximum(size - reach, 0),
        size + reach,
        color="C0",
        alpha=0.25,
        linewidth=0,
        label="95% band",
    )
    ax.plot(frequencies, size, color="C0", linewidth=1.2, label="estimated")
    ax.plot(frequencies, np.abs(test.forces[dof]), "k--", linewidth=0.8, label="true")
    ax.set(title=f"Force {dof}", ylim=0)
axes[0, 0].legend(frameon=False)
figure.supxlabel("Frequency (Hz)")
figure.supylabel("Force (N)")
figure.savefig("quickstart.png", dpi=100)
print("Saved quickstart.png")
