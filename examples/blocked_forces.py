"""
How loud will this pump be in the product?
==========================================

A pump runs on a stiff test bench, and will go on the thin panel of a product. Its blocked forces
belong to the pump alone, so those measured on the bench predict the panel.
"""

# %%
# The pump is a rigid housing, with a rotor on a spring beside its foot. Nobody can strike the
# foot itself, let alone with a moment. Six hammer points around it make a virtual point there,
# with one force and two moments.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl
from forcefinder_lite import analysis, plot, structures

frequencies = np.linspace(20, 800, 400)
angles = np.arange(6) * np.pi / 3
ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(6)])
hits = [f"{21 + i}Z+" for i in range(6)]
foot = analysis.VirtualPoint("foot", [0, 0, 0], hits, 0.04 * ring, axes="Z RX RY")

omega = 2 * np.pi * frequencies[:, None, None]
stretch = np.array([1, 0.03, -0.02, -1])  # of the spring, by the foot's three DOFs and the rotor
inertia = np.diag([1.5, 2e-3, 3e-3, 0.4]) - 8e5 * (1 + 0.1j) * np.outer(stretch, stretch) / omega**2
own = [*foot.coordinates, "rotor"]
loads = np.vstack([np.eye(4), np.pad(foot.modes, [(0, 0), (0, 1)])])
units = ["N", "N·m", "N·m"] + ["N"] * 7
pump = ffl.FRF(np.linalg.inv(inertia) @ loads.T, frequencies, own, own + hits, source_units=units)

# %%
# The two receivers are plates. Coupling the pump to each simulates what would be measured.


def assembly(plate, place):
    around, sensors = place + 0.01 * ring[:, :2], plate.points(9, seed=3)
    frf = plate.frf(frequencies, np.vstack([sensors, around]), around)
    spots = (
        analysis.VirtualPoint("foot", [0, 0, 0], dofs, 0.01 * ring, axes="Z RX RY")
        for dofs in (frf.responses[9:], frf.sources)
    )
    receiver = analysis.transform_frf(
        frf,
        analysis.response_transform(frf, next(spots)),
        analysis.source_transform(frf, next(spots)),
    )
    return analysis.couple(pump, receiver).select(frf.responses[:9])


bench = assembly(structures.plate(thickness=0.01), np.array([0.3, 0.2]))
product = assembly(structures.plate(0.6, 0.45, thickness=0.004), np.array([0.22, 0.27]))
unbalance = ffl.Spectra(10 / (1 + 1j * frequencies[:, None] / 200), frequencies, "rotor", "N")
on_bench, in_product = (unbalance.through(frf.select(sources="rotor")) for frf in (bench, product))

# %%
# The test uses only the hammer FRFs and the noisy responses on the bench. One sensor is held out.

hammer = bench.select(sources=hits)
spr = ffl.SPR(
    hammer,
    structures.add_noise(on_bench, snr_db=45),
    validation="109Z+",
    source_transform=analysis.source_transform(hammer, foot),
)
estimate = spr.solve()
print(estimate)

# %%
# The estimate follows the true blocked forces, and predicts a product that it has never seen.

truth = unbalance.through(
    analysis.blocked_force_frf(pump, foot.coordinates).select(sources="rotor")
)
figure, (left, right) = plt.subplots(1, 2, figsize=(13, 5), layout="constrained")
plot.sources(estimate, truth=truth, ax=left).set_title("Blocked forces", loc="left")
plot.responses(
    estimate, [0, 1, 2], measured=in_product, frfs=product.select(sources=hits), ax=right
)
right.set_title("In the product", loc="left")
plt.show()
