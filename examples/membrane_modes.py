"""
How does an L-shaped membrane vibrate?
======================================

At the inner corner the slope of a mode is infinite, which slows most methods to a few digits.
``pinn`` reads the singularity off the geometry and gives the network functions that have it.
"""

# %%
# One call finds six modes, each with an estimate of its error. The first eigenvalue is known
# to be 9.6397238440219, and the third is that of a unit square, 2π².

import matplotlib.pyplot as plt

from forcefinder_lite import pinn, plot

outline = pinn.Polygon([(-1, -1), (1, -1), (1, 0), (0, 0), (0, 1), (-1, 1)])
membrane = pinn.Eigenproblem(outline, -pinn.laplacian(), boundary=pinn.Dirichlet())
modes = pinn.solve(membrane, count=6)
print(modes)

plot.eigenfunctions(modes)
plt.show()
