"""Against lumped models, whose assembled dynamic stiffness is simply inverted."""

from dataclasses import replace

import numpy as np
import pytest

import forcefinder_lite as ffl
from forcefinder_lite import analysis

FREQUENCIES = np.arange(0, 513, 2.0)
INSIDE, INTERFACE = ["1Z+", "2Z+", "3Z+"], ["11Z+", "12Z+"]
OUTSIDE = [f"{101 + i}Z+" for i in range(6)]


def stiffness(dofs, seed):
    """[line, dof, dof]: of masses that are tied to each other, and to the ground, at random."""
    rng, omega = np.random.default_rng(seed), 2 * np.pi * FREQUENCIES[:, None, None]
    root, masses = rng.normal(size=(dofs, 2 * dofs)), np.diag(rng.uniform(0.5, 2, dofs))
    springs = 1e5 * root @ root.T
    return springs + 1j * omega * (100 * masses + 5e-5 * springs) - omega**2 * masses


def receptance(matrices, dofs):
    return ffl.FRF(
        np.linalg.inv(matrices), FREQUENCIES, dofs, dofs, response_units="m", source_units="N"
    )


SOURCE = receptance(stiffness(5, 0), INSIDE + INTERFACE)


def receiver(seed):
    return receptance(stiffness(8, seed), INTERFACE + OUTSIDE)


def assembly(seed):
    matrices = np.zeros((len(FREQUENCIES), 11, 11), complex)
    matrices[:, :5, :5] += stiffness(5, 0)
    matrices[:, 3:, 3:] += stiffness(8, seed)
    return receptance(matrices, INSIDE + INTERFACE + OUTSIDE)


def test_coupling_equals_the_assembled_model(assert_same):
    coupled, expected = analysis.couple(SOURCE, receiver(1)), assembly(1)
    assert_same(coupled, expected)
    assert (coupled.responses, coupled.sources) == (expected.responses, expected.sources)


def test_coupling_minds_order_direction_units_and_lines(assert_same):
    first = SOURCE.select(["12Z-", "1Z+", "11Z+"], ["11Z-", "2Z+", "12Z+"]).band(20, 100)
    second = receiver(1).select(["103Z+", "11Z-", "12Z+"], ["12Z-", "11Z+"]).to("mm", "lbf")
    coupled = analysis.couple(first, second, ["11Z+", "12Z-"])
    assert coupled.response_units == ("m", "m", "m", "mm")
    assert_same(
        coupled.to("m"), assembly(1).select(coupled.responses, coupled.sources).band(20, 100)
    )


def test_a_line_of_zeros_and_a_missing_line_spoil_no_others(assert_same):
    gains = np.ones((len(FREQUENCIES), 1, 1))
    gains[:2, 0, 0] = 0, np.nan
    coupled = analysis.couple(SOURCE.scaled(gains), receiver(1).scaled(gains)).values
    assert not coupled[0].any()
    assert np.isnan(coupled[1]).all()
    assert_same(coupled[2:], assembly(1).values[2:])


def test_blocked_forces_are_the_reactions_of_a_clamped_source(assert_same):
    matrices = stiffness(5, 0)
    reactions = matrices[:, 3:, :3] @ np.linalg.inv(matrices[:, :3, :3])
    assert_same(analysis.blocked_force_frf(SOURCE, INTERFACE), -reactions)


def test_blocked_forces_from_one_receiver_predict_another(forces_for, assert_same):
    bench, product = (analysis.couple(SOURCE, receiver(seed)) for seed in (1, 2))
    internal = forces_for(SOURCE.select(sources=INSIDE))
    on_bench, in_product = (
        internal.through(assembly(seed).select(OUTSIDE, INSIDE)) for seed in (1, 2)
    )

    estimate = ffl.SPR(bench.select(OUTSIDE, INTERFACE), on_bench, validation=OUTSIDE[-1]).pinv()
    tolerance = 1e-3 if isinstance(internal, ffl.TimeHistory) else 1e-9
    assert estimate.validation_error[OUTSIDE[-1]] < tolerance
    assert_same(
        estimate.sources, internal.through(analysis.blocked_force_frf(SOURCE, INTERFACE)), tolerance
    )
    assert_same(estimate.predict(product.select(OUTSIDE, INTERFACE)), in_product, tolerance)

    # Contact forces, from the FRFs of the receiver alone, do not carry over.
    contact = ffl.SPR(receiver(1).select(OUTSIDE, INTERFACE), on_bench).pinv()
    wrong = contact.predict(receiver(2).select(OUTSIDE, INTERFACE))
    assert np.median(wrong.relative_error(in_product)) > 0.2


@pytest.mark.parametrize(
    ("second", "interface", "message"),
    [
        (receiver(1).select(sources="11Z+"), INTERFACE, "fails for 12Z"),
        (receiver(1).select(OUTSIDE), None, "found no such DOF"),
        (receiver(1), "11Z+", "Both parts have the response 12Z"),
        (replace(receiver(1), responses=None), None, "by its labels"),
        (replace(receiver(1), response_units="g"), None, "cannot be converted"),
    ],
)
def test_parts_that_do_not_fit_are_explained(second, interface, message):
    with pytest.raises(ValueError, match=message):
        analysis.couple(SOURCE, second, interface)
