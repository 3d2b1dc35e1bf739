import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import forcefinder_lite as ffl

LINES = np.arange(10.0, 70, 10)
DOFS = ("1Z+", "2Z+", "3X-")


def matrices(channels=3, rank=3, seed=0):
    root = np.random.default_rng(seed).normal(size=(len(LINES), channels, rank, 2)) @ [1, 1j]
    return root @ root.conj().mT


def squared(cpsd):
    root = cpsd.columns()[0]
    return root @ root.conj().mT


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_the_root_has_the_rank_and_squares_back_in_any_units(channels, rank, seed):
    plain = matrices(channels, rank, seed)
    units = 10 ** np.random.default_rng(seed).uniform(-12, 12, channels)
    cpsd = ffl.CPSD(plain * np.outer(units, units), LINES)
    assert_allclose(squared(cpsd) / np.outer(units, units), plain, atol=1e-10)
    root, averages = cpsd.columns()
    assert root.shape[2] == averages == min(channels, rank)


@pytest.mark.parametrize(
    "store", [np.complex64, np.vectorize(lambda z: complex(f"{z:.5e}"))], ids=["single", "text"]
)
def test_round_off_negatives_are_clipped(store):
    values = store(matrices(8, 2))
    assert np.linalg.eigvalsh(values.astype(complex)).min() < -1e-8
    cpsd = ffl.CPSD(values, LINES)
    assert_allclose(squared(cpsd), values, atol=1e-4 * np.abs(values).max())


def test_channels_that_hold_only_round_off_are_silent():
    values = matrices(4)
    values[:, 2:] = values[:, :, 2:] = 0
    values += 1e-16 * np.random.default_rng(1).normal(size=values.shape)
    cpsd = ffl.CPSD(values, LINES)
    assert_allclose(squared(cpsd), values, atol=1e-13)
    assert (cpsd.autospectra >= 0).all()


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ([[1, 1.1], [1.1, 1]], "semidefinite, but at 30 Hz"),
        ([[1, 0.1], [0.1, -1e-3]], "semidefinite, but at 30 Hz"),
        ([[0, 0.5], [0.5, 0]], "semidefinite, but at 30 Hz"),
        ([[1, 0.5j], [0.5j, 1]], "Hermitian, but at 30 Hz"),
        ([[1, 0.5], [0, 1]], "Hermitian, but at 30 Hz"),
    ],
)
def test_a_matrix_that_is_no_cpsd_is_refused_by_frequency(fault, message, unit):
    values = matrices(2)
    values[2] = fault
    with pytest.raises(ValueError, match=message):
        ffl.CPSD(values * np.outer([1, unit], [1, unit]), LINES)


def test_wrong_shapes_and_averages_are_refused():
    with pytest.raises(ValueError, match="moveaxis"):
        ffl.CPSD(np.moveaxis(matrices(), 0, -1), LINES)
    with pytest.raises(ValueError, match=r"\[line, dof, dof\]"):
        ffl.CPSD(np.ones((6, 3)), LINES)
    with pytest.raises(ValueError, match="averages"):
        ffl.CPSD(matrices(), LINES, averages=0)


def test_a_missing_channel_leaves_the_others_alone():
    values = matrices()
    values[1, 2] = values[1, :, 2] = np.nan
    back = squared(ffl.CPSD(values, LINES))
    assert_allclose(back, values, atol=1e-12)


def test_labels_signs_and_bands():
    values = matrices()
    cpsd = ffl.CPSD(values, LINES, DOFS, "g", averages=20)
    assert_allclose(cpsd["3X+"], values[:, 2, 2].real)
    assert_allclose(cpsd["1Z+", "3X+"], -values[:, 0, 2])
    assert cpsd[1, 0, 2] == values[1, 0, 2]
    part = cpsd.select(["3X+", "1Z+"]).band(20, 40)
    expected = values[1:4][:, [2, 0]][:, :, [2, 0]] * [[1, -1], [-1, 1]]
    assert_allclose(part.values, expected)
    assert_allclose(squared(part), expected)
    assert (part.averages, part.units) == (20, ("g", "g"))
    assert_allclose(squared(cpsd.to("m/s²")), values * 9.80665**2)


def test_it_is_immutable_and_can_be_made_again_from_its_fields():
    values = matrices(rank=1)
    cpsd = ffl.CPSD(values, LINES, DOFS)
    values[:] = 0
    again = ffl.CPSD(
        **{field.name: getattr(cpsd, field.name) for field in dataclasses.fields(cpsd)}
    )
    assert_array_equal(again.values, matrices(rank=1))
    assert not cpsd.values.flags.writeable
    assert_allclose(squared(cpsd.replace(values=4 * cpsd.values)), 4 * cpsd.values)


def test_relative_error_sees_phase_and_not_units():
    cpsd = ffl.CPSD(matrices(rank=1), LINES)
    flipped = cpsd.take(np.arange(3), np.array([1, 1, -1]), None, None)
    assert_allclose(cpsd.relative_error(cpsd), 0)
    assert_allclose(cpsd.replace(values=0 * cpsd.values).relative_error(cpsd), 1)
    errors = flipped.relative_error(cpsd)
    assert errors[2] > 1
    ours, theirs = (
        x.take(np.arange(3), np.array([1e6, 1, 1e-6]), None, None) for x in (flipped, cpsd)
    )
    assert_allclose(ours.relative_error(theirs), errors)
