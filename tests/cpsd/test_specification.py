import numpy as np
import pytest
from numpy.testing import assert_allclose

import forcefinder_lite as ffl

LINES = np.arange(0.0, 500, 10)


def test_breakpoints_are_straight_on_log_log_axes_and_zero_outside():
    tables = {"1Z+": [(20, 0.01), (80, 0.16), (400, 0.16)], "2Z+": [(10, 1), (100, 0.1)]}
    spec = ffl.CPSD.from_breakpoints(tables, LINES, "g")
    assert_allclose(spec["1Z+"][[0, 1, 2, 4, 20, 40, 41]], [0, 0, 0.01, 0.04, 0.16, 0.16, 0])
    assert_allclose(spec["2Z+"][1:11], 10 / LINES[1:11])
    assert not spec["1Z+", "2Z+"].any()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([(20, 1)], "two or more rows"),
        ([(20, -3), (80, 0)], "not in dB"),
        ([(80, 1), (20, 1)], "rise"),
        ([(0.01, 20), (0.04, 80)], "first column"),
    ],
)
def test_bad_tables_are_refused_by_channel(table, message):
    with pytest.raises(ValueError, match=f"1Z.*{message}"):
        ffl.CPSD.from_breakpoints({"1Z+": table}, LINES)


def test_cross_terms_from_coherence_and_phase():
    levels = np.tile([4.0, 9.0], (len(LINES), 1))
    for phase in [0.5, 0], [[0, 0.5], [-0.5, 0]]:
        spec = ffl.CPSD.from_autospectra(levels, LINES, coherence=0.25, phase=phase)
        assert_allclose(spec.values[3], [[4, 3 * np.exp(0.5j)], [3 * np.exp(-0.5j), 9]])
        assert_allclose(spec.coherence[3], [[1, 0.25], [0.25, 1]])


def test_impossible_cross_terms_are_refused():
    levels = np.ones((len(LINES), 3))
    with pytest.raises(ValueError, match="at odds"):
        ffl.CPSD.from_autospectra(levels, LINES, coherence=[[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    with pytest.raises(ValueError, match="from 0 to 1"):
        ffl.CPSD.from_autospectra(levels, LINES, coherence=90)
    with pytest.raises(ValueError, match="not negative"):
        ffl.CPSD.from_autospectra(-levels, LINES)


def test_cross_terms_from_a_buzz_run_or_from_the_frfs():
    plate = ffl.structures.plate()
    frf = plate.frf(LINES, plate.points(4), plate.points(2, seed=1))
    spec = ffl.CPSD.from_autospectra(
        np.tile([4.0, 9.0], (len(LINES), 1)), LINES, ["103Z-", "101Z+"]
    )
    natural = frf.values @ frf.values.conj().mT
    cross = -6 * natural[1:, 2, 0] / np.sqrt(natural[1:, 2, 2] * natural[1:, 0, 0])
    for buzz in frf, ffl.CPSD(1e-6 * natural, LINES, frf.responses):
        full = spec.with_cross_terms(buzz)
        assert_allclose(full.autospectra, spec.autospectra)
        assert_allclose(full.values[1:, 0, 1], cross)
        assert full.values[0, 0, 1] == 0  # nothing accelerates at 0 Hz
