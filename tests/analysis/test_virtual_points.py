import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import forcefinder_lite as ffl
from forcefinder_lite import analysis
from forcefinder_lite.analysis import VirtualPoint

ORIGIN = np.array([0.1, 0.2, 0.3])
LINES = np.arange(1.0, 6)


def scattered(prefix, count, seed=0, **options):
    rng = np.random.default_rng(seed)
    positions, directions = ORIGIN + 0.05 * rng.normal(size=(count, 3)), rng.normal(size=(count, 3))
    dofs = [f"{prefix}{i}" for i in range(count)]
    return VirtualPoint("hub", ORIGIN, dofs, positions, directions, **options)


def readings(point, motion):
    """What each channel sees of ``motion[..., 6]``, by the kinematics of a rigid body."""
    moved = motion[..., None, :3] + np.cross(motion[..., None, 3:], point.positions - ORIGIN)
    return (moved * point.directions).sum(axis=-1)


def measured(sensors, impacts, at_point, **units):
    """FRFs between the channels, from those at the point. Impacts follow by reciprocity."""
    values = readings(impacts, readings(sensors, at_point.mT).mT)
    units = {"response_units": "m/s²", "source_units": "N"} | units
    return ffl.FRF(values, LINES, sensors.dofs, impacts.dofs, **units)


def at_the_point(frf, sensors, impacts):
    return analysis.transform_frf(
        frf, analysis.response_transform(frf, sensors), analysis.source_transform(frf, impacts)
    )


@given(st.integers(0, 1000), st.integers(7, 14))
def test_a_rigid_body_gives_its_own_frfs_back(seed, count):
    sensors, impacts = scattered("s", count, seed), scattered("i", count + 1, seed + 1)
    truth = np.random.default_rng(seed).normal(size=(5, 6, 6))
    frf = measured(sensors, impacts, truth)
    result = at_the_point(frf, sensors, impacts)
    np.testing.assert_allclose(result.values, truth, atol=1e-9)
    assert result.sources == ("hub:X+", "hub:Y+", "hub:Z+", "hub:RX+", "hub:RY+", "hub:RZ+")
    assert result.response_units == ("m/s²",) * 3 + ("rad/s²",) * 3
    assert result.source_units == ("N",) * 3 + ("N·m",) * 3
    np.testing.assert_allclose(analysis.sensor_consistency(frf, sensors).channels, 1)
    np.testing.assert_allclose(analysis.impact_consistency(frf, impacts).overall, 1)


def test_a_couple_of_impacts_is_a_moment():
    point = VirtualPoint("9", [0, 0, 0], ["1Z+", "2Z-"], [[0, 0.1, 0], [0, -0.1, 0]], axes="Z RX")
    frf = ffl.FRF(np.ones((5, 1, 2)), LINES, ["a"], ["1Z+", "2Z+"])
    transform = analysis.source_transform(frf, point)
    assert transform.coordinates == ("9Z+", "9RX+")
    np.testing.assert_allclose(transform.matrix, [[0.5, -0.5], [5, 5]])
    np.testing.assert_allclose(
        analysis.transform_frf(frf, sources=transform).values[0], [[1, 0]], atol=1e-14
    )


def test_channels_in_different_units_are_converted(noise):
    sensors, impacts, truth = scattered("s", 9), scattered("i", 8, 1), noise(5, 6, 6)
    frf = measured(sensors, impacts, truth).to(["m/s²", "g", "in/s²"] * 3, ["N", "lbf"] * 4)
    np.testing.assert_allclose(at_the_point(frf, sensors, impacts).values, truth, atol=1e-10)
    np.testing.assert_allclose(analysis.sensor_consistency(frf, sensors).overall, 1)
    np.testing.assert_allclose(analysis.impact_consistency(frf, impacts).overall, 1)


def test_a_transform_adapts_to_frfs_in_other_units(noise):
    sensors, impacts, truth = scattered("s", 9), scattered("i", 8, 1), noise(5, 6, 6)
    frf = measured(sensors, impacts, truth)
    left, right = analysis.response_transform(frf, sensors), analysis.source_transform(frf, impacts)
    other = frf.to("g", "lbf")
    np.testing.assert_allclose(analysis.transform_frf(other, left, right), truth, atol=1e-10)
    loads = noise(5, 6)
    responses = readings(sensors, (truth @ loads[:, :, None])[:, :, 0]) / 9.80665
    estimate = ffl.SPR(other, responses, response_transform=left, source_transform=right).pinv()
    np.testing.assert_allclose(estimate.transformed_sources, loads)


def test_the_unit_of_length_changes_only_the_unit_of_the_moments(noise):
    point = scattered("i", 8)
    point = replace(point, dofs=[*point.dofs[:-1], "7RX+"])
    frf = ffl.FRF(noise(5, 2, 8), LINES, None, point.dofs, source_units=["N"] * 7 + ["N·m"])
    small = replace(point, origin=1e3 * ORIGIN, positions=1e3 * point.positions, length_unit="mm")
    metres, millimetres = (
        analysis.transform_frf(frf, sources=analysis.source_transform(frf, p))
        for p in (point, small)
    )
    assert millimetres.source_units[-1] == "N·mm"
    np.testing.assert_allclose(millimetres.to(source_units=metres.source_units), metres)


def test_a_gyroscope_and_a_turned_point(noise):
    turn = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
    dofs = ["1X+", "1Y+", "1Z-", "1RX+", "1RY-", "1RZ+"]
    point = VirtualPoint("hub", ORIGIN, dofs, [ORIGIN] * 6, orientation=turn)
    frf = ffl.FRF(noise(5, 6, 2), LINES, [dof.replace("-", "+") for dof in dofs])
    result = analysis.transform_frf(frf, analysis.response_transform(frf, point))
    np.testing.assert_allclose(result.values, np.kron(np.eye(2), turn) @ frf.values)


def test_several_points_leave_the_other_channels_alone(noise):
    left, right = scattered("a", 7), replace(scattered("b", 8, 1), name="tip")
    frf = ffl.FRF(noise(5, 16, 2), LINES, [*right.dofs, "mic", *left.dofs], std=0.1)
    transform = analysis.response_transform(frf, left, right)
    result = analysis.transform_frf(frf, transform)
    assert result.responses == (*left.coordinates, *right.coordinates, "mic")
    np.testing.assert_allclose(
        result.values[:, 6:12], np.linalg.pinv(right.modes) @ frf.values[:, :8]
    )
    np.testing.assert_array_equal(result.values[:, 12], frf.values[:, 8])
    np.testing.assert_allclose(
        result.std[0, :12, 0], 0.1 * np.linalg.norm(transform.matrix, axis=1)
    )


def test_consistency_names_a_flipped_sensor_and_a_misplaced_impact(noise):
    sensors, impacts = scattered("s", 15), scattered("i", 15, 1)
    frf = measured(sensors, impacts, noise(5, 6, 6))
    flipped = frf.scaled(np.where(np.arange(15) == 4, -1, 1)[:, None])
    result = analysis.sensor_consistency(flipped, sensors)
    assert result.ranking["s4"] < 0.95
    assert next(iter(result.blame.items())) == ("s4", pytest.approx(1))
    moved = replace(impacts, positions=impacts.positions + 0.05 * (np.arange(15) == 2)[:, None])
    result = analysis.impact_consistency(frf, moved)
    assert (result.overall < 1 - 1e-6).all()
    assert repr(result).endswith("i2 explains 100% of the misfit>")


def test_a_line_of_zeros_is_left_out_of_the_ranking(noise):
    sensors, truth = scattered("s", 9), noise(5, 6, 6)
    truth[0] = 0
    result = analysis.sensor_consistency(measured(sensors, scattered("i", 8), truth), sensors)
    assert np.isnan(result.overall[0])
    np.testing.assert_allclose(list(result.ranking.values()), 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"axes": "X Y Z RX RY RZ"}, "do not determine X, Y, RZ"),
        ({"positions": [[0, 0, 0], [1, 0, 0], [2, 0, 0]]}, "do not determine RX"),
        ({"axes": ["Z", "W"]}, "axes must be some of"),
        ({"positions": [[0, 0], [1, 0], [0, 1]]}, r"shape \(3, 3\)"),
        ({"dofs": ["a", "b", "c"]}, "Give directions"),
        ({"directions": np.zeros((3, 3))}, "is zero"),
        ({"orientation": np.diag([1, 1, -1])}, "right-handed"),
    ],
)
def test_bad_geometry_is_explained(changes, message):
    good = {"dofs": ["1Z+", "2Z+", "3Z+"], "positions": np.diag([1, 1, 0]), "axes": "Z RX RY"}
    with pytest.raises(ValueError, match=message):
        VirtualPoint("hub", [0, 0, 0], **good | changes)


@pytest.mark.skipif("PYFBS_PYTHON" not in os.environ, reason="PYFBS_PYTHON names no interpreter")
def test_against_pyfbs(noise, tmp_path):
    every_sensor, every_impact = scattered("s", 10), scattered("i", 9, 1)
    frf = measured(every_sensor, every_impact, noise(5, 6, 6))
    frf = replace(frf, values=frf.values + 0.2 * noise(5, 10, 9))
    case = {"origin": ORIGIN, "frequencies": LINES, "frfs": frf.values}
    for name, point in ("sensor", every_sensor), ("impact", every_impact):
        case |= {f"{name}_positions": point.positions, f"{name}_directions": point.directions}
    files = tmp_path / "case.npz", tmp_path / "result.npz"
    np.savez(files[0], **case)
    script = Path(__file__).with_name("pyfbs_case.py")
    subprocess.run([os.environ["PYFBS_PYTHON"], script, *files], check=True)

    sensors, impacts = (
        VirtualPoint("hub", ORIGIN, point.dofs[:-1], point.positions[:-1], point.directions[:-1])
        for point in (every_sensor, every_impact)
    )
    ours = {
        "sensor": analysis.sensor_consistency(frf.select(sources=-1), sensors),
        "impact": analysis.impact_consistency(frf.select(-1), impacts),
    }
    with np.load(files[1]) as theirs:
        np.testing.assert_allclose(at_the_point(frf, sensors, impacts), theirs["frfs"], rtol=1e-10)
        for name, result in ours.items():
            np.testing.assert_allclose(result.overall, theirs[f"overall_{name}"], rtol=1e-10)
            means = result.channels.mean(axis=0)
            np.testing.assert_allclose(means, theirs[f"specific_{name}"], rtol=1e-10)
