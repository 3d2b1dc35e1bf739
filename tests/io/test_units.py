import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forcefinder_lite as ffl
from forcefinder_lite.data.units import ratio

LINES = np.array([0.0, 10.0, 20.0])


@pytest.mark.parametrize(
    ("spellings", "si", "size"),
    [
        ("m/s²|m/s^2|m/s2|M/S**2|m/s/s|m s^-2|ms-2|m·s⁻²|(m/s^2)|[m/sec2]|N/kg", "m/s2", 1),
        ("g|G|gn|g's", "m/s2", 9.80665),
        ("in/s2|IN/S^2|inch/sec²", "m/s2", 0.0254),
        ("µm/s|um/s", "m/s", 1e-6),
        ("lbf|LBF|lb|lbs", "N", 4.4482216152605),
        ("mN", "N", 1e-3),
        ("MN", "N", 1e6),
        ("N·mm|N*mm|N.mm|N-mm|Nmm|N mm", "Nm", 1e-3),
        ("in-lbf|lbf·in", "Nm", 0.1129848290276167),
        ("psi|lbf/in^2", "Pa", 6894.757293168),
        ("MPa|N/mm²", "PA", 1e6),
        ("mV|mv", "V", 1e-3),
        ("deg/s|°/s", "rad/s", np.pi / 180),
        ("Counts", "counts", 1),
    ],
)
def test_spellings(spellings, si, size):
    for spelling in spellings.split("|"):
        assert ratio(spelling, si) == pytest.approx(size, rel=1e-12), spelling


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("g", "N", "different things"),
        ("rad/s", "Hz", "different things"),
        ("g", "m/s", "as_motion"),
        ("EU", "g", "'EU' is not a known unit"),
        ("MPA", "Pa", "'MPA' is not a known unit"),
    ],
)
def test_a_refusal_names_the_channel_and_both_units(old, new, remedy):
    with pytest.raises(ValueError, match=f"7Z. is in '{old}'.* to '{new}'.*{remedy}"):
        ffl.Spectra(np.ones((3, 1)), LINES, ["7Z+"], old).to(new)


@given(st.text("gmsN/*^()2-.· 0e9", max_size=12))
def test_any_text_is_a_unit_that_equals_itself(text):
    assert ratio(text, text) == 1


def test_responses_in_g_are_converted_for_frfs_in_si():
    frf = ffl.FRF(np.full((3, 1, 1), 2.0), LINES, response_units="m/s²", source_units="N")
    sources = ffl.SPR(frf, ffl.Spectra(np.ones((3, 1)), LINES, units="g")).pinv().sources
    np.testing.assert_allclose(sources, 9.80665 / 2)
    assert sources.units == ("N",)


def test_an_frf_changes_its_motion_and_leaves_a_microphone_alone():
    frf = ffl.FRF(np.ones((3, 3, 1)), LINES, response_units=["g", "mm/s", "Pa"], std=0.1)
    moved, omega = frf.as_motion("displacement"), 2 * np.pi * 10
    expected = np.array([-9.80665 / omega**2, 1 / (1j * omega), 1])
    np.testing.assert_allclose(moved.values[1, :, 0], expected)
    np.testing.assert_allclose(moved.std[1, :, 0], 0.1 * np.abs(expected))
    assert moved.response_units == ("m", "mm", "Pa")
    assert np.isnan(moved.values[0, :2]).all()


def test_spectra_and_their_cpsd_change_alike():
    values = np.array([[1 + 2j, 3 - 1j]] * 3)
    spectra = ffl.Spectra(values, LINES, units=["in", "m/s"]).as_motion("acceleration")
    outer = values[:, :, None] * values[:, None].conj()
    cpsd = ffl.CPSD(outer, LINES, units=["in", "m/s"]).as_motion("acceleration")
    np.testing.assert_allclose(spectra.values[:, 1], 2j * np.pi * LINES * values[:, 1])
    np.testing.assert_allclose(cpsd, spectra.values[:, :, None] * spectra.values[:, None].conj())
    assert cpsd.units == spectra.units == ("in/s²", "m/s²")


def test_the_present_motion_is_never_guessed():
    frf = ffl.FRF(np.ones((3, 1, 1)), LINES)
    velocity = frf.as_motion("velocity", given="displacement")
    np.testing.assert_allclose(velocity.values[:, 0, 0], 2j * np.pi * LINES)
    with pytest.raises(ValueError, match="given="):
        frf.as_motion("velocity")
    with pytest.raises(ValueError, match="not a known unit"):
        ffl.FRF(frf.values, LINES, response_units="EU").as_motion("velocity")
