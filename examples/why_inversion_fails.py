"""
Why does plain inversion fail?
==============================

The pseudo-inverse fits the measurements better than any other method, and its forces can still be
wrong many times over.
"""

# %%
# Six forces sit close together on a plate. Sixteen sensors measure it with 3% noise.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

plate, frequencies = ffl.structures.plate(), np.linspace(20, 1000, 500)
frf = plate.frf(frequencies, plate.points(16), plate.points(6, spread=0.35, seed=1))
forces = ffl.structures.smooth_forces(frf)
spr = ffl.SPR(frf, ffl.structures.add_noise(forces.through(frf), snr_db=30))

estimates = {"pseudo-inverse": spr.pinv(), "Tikhonov": spr.tikhonov()}
for name, estimate in estimates.items():
    misfit = np.mean(list(estimate.training_error.values()))
    error = np.linalg.norm(estimate.sources.values - forces.values) / np.linalg.norm(forces)
    print(f"{name:15} misses the responses by {misfit:.1%} and the forces by {error:.0%}")

# %%
# Inversion divides the noise by each singular value of the FRFs. At low frequencies only a few
# modes respond, so most singular values are tiny. Tikhonov damps those below the red dots.

figure, (top, bottom) = plt.subplots(2, figsize=(9, 7), sharex=True, layout="constrained")
ffl.plot.singular_values(estimates["Tikhonov"], ax=top).set(xlabel="")
for (name, estimate), color in zip(estimates.items(), ["C3", "C0"], strict=True):
    bottom.semilogy(frequencies, np.linalg.norm(estimate.sources, axis=1), color, label=name)
bottom.semilogy(frequencies, np.linalg.norm(forces, axis=1), "k--", linewidth=1, label="true")
bottom.set(xlabel="Frequency (Hz)", ylabel="Norm of the forces (N)")
bottom.legend(frameon=False)
plt.show()
