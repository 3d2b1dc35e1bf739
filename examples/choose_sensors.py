"""
Where should my six accelerometers go?
======================================

A survey found FRFs from 25 places where forces might act, to 40 places where a sensor fits.
Which of the forces are real, and which sensors are worth keeping to monitor them?
"""

# %%
# One run with twelve sensors tells which candidates matter. Three of them act.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl
from forcefinder_lite import analysis, plot, structures

plate = structures.plate()
survey = plate.frf(np.linspace(100, 1000, 300), plate.points(40), plate.points(25, seed=1))
acting = survey.select(sources=["4Z+", "11Z+", "19Z+"])
forces = structures.random_forces(acting, level_range_db=10)
measured = structures.add_noise(forces.through(acting), snr_db=30)

sources = analysis.choose_sources(ffl.SPR(survey, measured.select(range(12))))
print(sources)

# %%
# For those sources, the sensors are chosen from the FRFs alone. The check is the true error of
# the forces, beside that of sensors picked at random.

frf = survey.select(sources=sources.dofs)
sensors = analysis.choose_sensors(frf, 10)
print("Keep", *sensors.first(6))


def error(dofs):
    found = ffl.SPR(frf, measured.select(dofs)).tikhonov().sources.select(forces.dofs)
    return 100 * np.linalg.norm(found.values - forces.values) / np.linalg.norm(forces)


rng, counts = np.random.default_rng(0), range(3, 11)
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
plot.selection(sensors, ax=left)
for _ in range(10):
    order = rng.permutation(40)
    (random,) = right.plot(counts, [error(order[:count]) for count in counts], color="0.75")
(greedy,) = right.plot(counts, [error(sensors.first(count)) for count in counts], "o-")
right.legend([greedy, random], ["greedy choice", "random choices"])
right.set(xlabel="Number of sensors", ylabel="True error of the forces (%)", ylim=0)
plt.show()
