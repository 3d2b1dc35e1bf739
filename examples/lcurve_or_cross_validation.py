"""
L-curve or cross-validation?
============================

Both pick Tikhonov's λ from one line's data, and both scatter from line to line. Pooling the score
over neighbouring lines matters more than which rule it is.
"""

# %%
# The best λ is the ratio of noise power to force power, which changes slowly with frequency.

import matplotlib.pyplot as plt
import numpy as np

import forcefinder_lite as ffl

test = ffl.structures.simulate(sensors=24, sources=10, frequencies=np.linspace(50, 800, 500))
spr = ffl.SPR(test.frf, test.responses)
rules = {
    "L-curve": "lcurve",
    "leave-one-out": "loo",
    "pooled leave-one-out": ffl.LeaveOneOut(pool=101),
}
estimates = {name: spr.tikhonov(rule) for name, rule in rules.items()}

# %%
# Above, how each rule sees the line at 250 Hz. Below, what they choose over the band. The dots
# along the bottom are lines that a rule left all but unregularized.

figure, axes = plt.subplot_mosaic("AB;CC", figsize=(10, 7.5), layout="constrained")
ffl.plot.lcurve(estimates["L-curve"], 250, ax=axes["A"])
ffl.plot.rule_curve(estimates["leave-one-out"], 250, ax=axes["B"])
for name, estimate in estimates.items():
    label = f"{name}: {test.error(estimate.sources):.0%} error"
    axes["C"].semilogy(
        spr.frequencies, np.maximum(estimate.parameter, 1e-7), ".", markersize=3, label=label
    )
axes["C"].set(xlabel="Frequency (Hz)", ylabel="λ")
figure.legend(
    *axes["C"].get_legend_handles_labels(),
    loc="outside lower center",
    ncols=3,
    markerscale=4,
    frameon=False,
)
plt.show()
