"""
How do I get from a test system's export to forces in a file?
=============================================================

The FRFs come from a hammer test, in one universal file for each impact point, in (m/s²)/N. The
running machine was measured later, in g, with the channels in another order and one sensor
mounted upside down. The labels and units in the files are enough to line all of that up.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

# %%
# A simulated plate stands in for the test system.

workspace = tempfile.TemporaryDirectory()
folder = Path(workspace.name)
test = ffl.structures.simulate(sensors=10, sources=3, frequencies=np.arange(20, 400, 2.0))
for index, source in enumerate(test.frf.sources):
    ffl.write(folder / f"impact{index}.unv", test.frf.select(sources=source))
upright, *others = test.responses.dofs
channels = [*others[::-1], upright.replace("+", "-")]
ffl.write(folder / "running.unv", test.responses.select(channels).to("g"))

# %%
# Read, solve, and write the forces in pounds for a colleague. The saved estimate keeps the problem
# and the error bars too.

frf = ffl.read(sorted(folder.glob("impact*.unv")), kind=ffl.FRF)
running = ffl.read(folder / "running.unv", kind=ffl.Spectra)
print(frf, running, sep="\n")

estimate = ffl.SPR(frf, running).solve()
ffl.write(folder / "forces.unv", estimate.sources.to("lbf"))
ffl.save(folder / "running.ffl", estimate)

# %%
# What the colleague reads, beside the forces that really acted.

forces, truth = ffl.read(folder / "forces.unv"), test.forces.to("lbf")
std = ffl.load(folder / "running.ffl").std.to("lbf")
workspace.cleanup()

figure, axes = plt.subplots(3, sharex=True, sharey=True, figsize=(8, 6), layout="constrained")
for ax, dof, unit in zip(axes, forces.dofs, forces.units, strict=True):
    ax.semilogy(truth.frequencies, np.abs(truth[dof]), color="0.75", lw=3, label="true")
    ax.semilogy(forces.frequencies, np.abs(forces[dof]), lw=1, label="read from forces.unv")
    ax.semilogy(std.frequencies, std[dof], lw=1, label="expected error, from running.ffl")
    ax.set_ylabel(f"{dof} ({unit})")
axes[-1].set_xlabel("Frequency (Hz)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()
