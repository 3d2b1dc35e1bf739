"""From modes to FRFs, and on to forces."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import forcefinder_lite as ffl
from forcefinder_lite import pinn
from forcefinder_lite.plot.modes import eigenfunctions, training_history

LENGTH, STIFFNESS, MASS = 0.5, 40 * (1 + 0.02j), 0.8
UNIT, FIXED = pinn.Interval(0, 1), pinn.Dirichlet()


def pinned_beam_receptance(frequencies, x, y):
    """The Green's function in closed form, with no modes in it."""
    beta = (MASS * (2 * np.pi * frequencies[:, None, None]) ** 2 / STIFFNESS) ** 0.25
    near, far = np.minimum.outer(x, y), LENGTH - np.maximum.outer(x, y)
    waves, decays = (f(beta * near) * f(beta * far) / f(beta * LENGTH) for f in (np.sin, np.sinh))
    return (waves - decays) / (2 * STIFFNESS * beta**3)


def test_a_beam_model_recovers_a_known_force():
    beam = pinn.Eigenproblem(pinn.Interval(0, LENGTH), {4: STIFFNESS}, MASS, pinn.Pinned())
    frequencies, sensors = np.linspace(10, 600, 60), np.array([0.05, 0.17, 0.28, 0.36, 0.44])
    labels = [f"{node}Z+" for node in range(101, 106)]
    frf = pinn.solve(beam, 16).frf(
        frequencies, dict(zip(labels, sensors, strict=True)), {"1Z+": 0.1, "2Z+": 0.33}, damping=0
    )
    forces = np.array([3, 1 - 2j])
    measured = pinned_beam_receptance(frequencies, sensors, [0.1, 0.33]) @ forces
    estimate = ffl.SPR(frf, ffl.Spectra(measured, frequencies, dofs=labels)).pinv()
    assert np.abs(np.asarray(estimate.sources) / forces - 1).max() < 2e-3


def test_rigid_modes_give_the_mass_line():
    modes = pinn.solve(pinn.Eigenproblem(UNIT, {4: 1e6}, 2, pinn.Free()), 4)
    frf = modes.frf([0.01], [0, 0.5, 1], [1], quantity="acceleration")
    assert frf.values[0, :, 0] == pytest.approx(np.array([-2, 1, 4]) / 2, rel=1e-6)
    with pytest.raises(ValueError, match="infinite at 0 Hz"):
        modes.frf([0, 1], [0], [1])


def test_damping_sets_the_height_of_a_resonance():
    mode = pinn.solve(pinn.Eigenproblem(UNIT, {2: -1}, 1, FIXED))
    frf = mode.frf([0.5], [0.5], [0.5], damping=0.05, quantity="velocity")
    assert frf.values.item() == pytest.approx(2 / (2 * 0.05 * np.pi))


@pytest.mark.parametrize(("operator", "message"), [({2: -1, 1: 2}, "symmetric"), ({2: 1}, "sign")])
def test_only_structures_have_modal_frfs(operator, message):
    with pytest.raises(ValueError, match=message):
        pinn.solve(pinn.Eigenproblem(UNIT, operator, 1, FIXED)).frf([1.0], [0.5], [0.5])


def test_figures_show_each_mode_and_each_term():
    string = pinn.Eigenproblem(UNIT, {2: -1}, 1, FIXED)
    drum = pinn.Eigenproblem(pinn.Disc(), -pinn.laplacian(), 1, FIXED)
    figure, (left, middle, right) = plt.subplots(1, 3)
    assert eigenfunctions(pinn.solve(string, 2), ax=left) is left
    assert [label.get_text() for label in left.get_yticklabels()] == ["λ = 9.8696", "λ = 39.4784"]
    assert len(eigenfunctions(pinn.solve(drum, 3), ax=middle).images) == 3
    lines = training_history(pinn.search(string, 20), ax=right).lines
    assert {line.get_label() for line in lines} >= {"Total", "Driver"}
    figure.canvas.draw()
    plt.close(figure)
