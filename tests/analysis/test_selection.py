from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forcefinder_lite as ffl
from forcefinder_lite import analysis, structures

PLATE, FREQUENCIES = structures.plate(damping=0.05), np.arange(0, 513, 2.0)
CANDIDATES = PLATE.frf(FREQUENCIES, PLATE.points(8), PLATE.points(20, seed=1))
TRUE = ["3Z+", "9Z+", "17Z+"]
FEW = CANDIDATES.at_lines(slice(50, None, 8))


def machine(frf=FEW, snr_db=30):
    acting = frf.select(sources=TRUE)
    return structures.add_noise(structures.random_forces(acting).through(acting), snr_db)


@pytest.mark.parametrize("groups", [None, {"a": [0, 5, 6], "b": [2, 3]}])
def test_each_sensor_is_the_best_by_brute_force(groups):
    frf = FEW.select(sources=TRUE)
    matrices = frf.values / np.linalg.norm(frf.values, axis=1, keepdims=True) * np.sqrt(1e3 * 8 / 3)

    def error(dofs):
        rows = matrices[:, [frf.responses.index(dof) for dof in dofs]]
        trace = np.linalg.inv(np.eye(3) + rows.conj().mT @ rows).trace(axis1=1, axis2=2).real
        return np.exp(np.log(trace / 3).mean() / 2)

    chosen = analysis.choose_sensors(frf, groups=groups)
    assert sorted(chosen.dofs) == list(frf.responses)
    for step, reported in enumerate(chosen.error):
        errors = [error([*chosen.first(step), *members]) for members in chosen.members[step:]]
        assert errors[0] == min(errors) == pytest.approx(reported)


def test_chosen_sensors_beat_random_ones():
    test = structures.simulate(sensors=30, frequencies=np.linspace(200, 1000, 60), spread=0.7)

    def error(dofs):
        return test.error(ffl.SPR(test.frf, test.responses.select(dofs)).pinv().sources)

    rng = np.random.default_rng(0)
    random = [error(rng.choice(30, 6, replace=False)) for _ in range(20)]
    assert error(analysis.choose_sensors(test.frf, 6).dofs) < np.quantile(random, 0.1)


def test_kept_sensors_come_first_and_noisy_ones_last():
    frf = FEW.select(sources=TRUE)
    plain = analysis.choose_sensors(frf)
    assert analysis.choose_sensors(frf, 4, keep=plain.names[-1]).names[0] == plain.names[-1]
    noise = np.where(np.array(frf.responses) == plain.names[0], 100, 1)
    assert analysis.choose_sensors(frf, noise=noise).names[-1] == plain.names[0]
    bare = analysis.choose_sensors(ffl.FRF(frf.values, frf.frequencies), 3)
    assert [frf.responses[i] for i in bare.dofs] == plain.first(3)


@given(st.integers(0, 1000))
def test_no_choice_depends_on_units_or_phase(seed):
    rng = np.random.default_rng(seed)
    frf = replace(FEW, response_units=["m/s²"] * 6 + ["Pa"] * 2)
    measured = machine(frf)
    units = [*rng.choice(["g", "mm/s²", "m/s²"], 6), *rng.choice(["kPa", "psi"], 2)]
    other = frf.to(units).scaled(10 ** rng.uniform(-6, 6, 20) * np.exp(6j * rng.random(20)))
    pairs = [
        [analysis.choose_sensors(x.select(sources=TRUE)) for x in (frf, other)],
        [analysis.choose_sources(ffl.SPR(x, measured)) for x in (frf, other)],
    ]
    for before, after in pairs:
        assert before.names == after.names
        np.testing.assert_allclose(before.error, after.error, rtol=1e-6)


def test_the_true_sources_are_found_among_more_candidates_than_sensors(forces_for):
    acting = CANDIDATES.select(sources=TRUE)
    chosen = analysis.choose_sources(ffl.SPR(CANDIDATES, forces_for(acting).through(acting)))
    assert set(chosen.dofs) == set(TRUE)
    assert chosen.error[-1] < 1e-2


def test_noise_adds_no_sources_and_the_errors_are_those_of_least_squares():
    measured = machine()
    chosen = analysis.choose_sources(ffl.SPR(FEW, measured))
    assert set(chosen.dofs) == set(TRUE)
    more = analysis.choose_sources(ffl.SPR(FEW, measured), 5)
    assert more.first(3) == chosen.dofs
    for step, error in enumerate(more.error, 1):
        fit = ffl.SPR(FEW.select(sources=more.first(step)), measured).pinv().predict()
        expected = np.linalg.norm(fit.values - measured.values) / np.linalg.norm(measured)
        assert error == pytest.approx(expected)


def test_a_stand_in_between_two_sources_and_a_copy_are_dropped(noise):
    values = noise(30, 8, 5)
    values[:, :, 2] = values[:, :, 0] + values[:, :, 1] + 0.3 * values[:, :, 2]
    values[:, :, 3] = 7 * values[:, :, 0]
    responses = values[:, :, 0] + values[:, :, 1] + 0.01 * noise(30, 8)
    spr = ffl.SPR(values, responses, np.arange(30))
    assert sorted(analysis.choose_sources(spr).dofs) == [0, 1]


def test_sources_are_chosen_by_node(noise):
    labels = [f"{node}{axis}+" for node in range(1, 7) for axis in "XYZ"][:-1]
    frf = ffl.FRF(noise(20, 12, 17), np.arange(20), sources=labels)
    acting = frf.select(sources=["2X+", "2Z+", "6Y+"])
    spr = ffl.SPR(frf, ffl.Spectra(noise(20, 3), frf.frequencies).through(acting))
    chosen = analysis.choose_sources(spr, groups="node")
    assert chosen.dofs == ["2X+", "2Y+", "2Z+", "6X+", "6Y+"]


def test_measured_hammer_hits_are_located_with_three_sensors(shared):
    with np.load(shared / "data/aircraft/hammer.npz") as data:
        frf, hits = ffl.FRF(data["frfs"], data["frequencies"]), data["responses"]
    found = [analysis.choose_sources(ffl.SPR(frf, hits[:, :, j])).dofs for j in range(74)]
    assert sum(dofs[0] == j for j, dofs in enumerate(found)) >= 60
    assert sum(dofs == [j] for j, dofs in enumerate(found)) >= 28


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="from 1 to 8"):
        analysis.choose_sensors(FEW, 9)
    with pytest.raises(ValueError, match="from 2 to 8"):
        analysis.choose_sensors(FEW, 1, keep=[0, 1])
    with pytest.raises(ValueError, match="fewer sources than responses"):
        analysis.choose_sources(ffl.SPR(FEW, machine()), 8)
    with pytest.raises(ValueError, match="more responses than sources"):
        analysis.choose_sources(ffl.SPR(FEW, machine().select(0)))
