"""Weights and transforms of an `SPR`, against the normal equations."""

import numpy as np
import pytest

import forcefinder_lite as ffl
from forcefinder_lite import analysis

LINES = np.arange(1.0, 7)


@pytest.mark.parametrize("lines", [(), (6,)], ids=["constant", "per line"])
def test_weights_and_transforms_on_both_sides(lines, noise, assert_same):
    frfs, responses = noise(6, 7, 4), noise(6, 7)
    left, right = noise(*lines, 5, 7), noise(*lines, 3, 4)
    rows, columns = np.abs(noise(*lines, 5)), np.abs(noise(*lines, 3))
    spr = ffl.SPR(
        frfs,
        responses,
        LINES,
        response_transform=left,
        source_transform=right,
        response_weights=rows,
        source_weights=columns,
    )
    estimate = spr.tikhonov(0.7)

    # The minimum of ‖W T (x − H Sᵀ q)‖² + λ ‖q / w‖².
    seen = rows[..., None] * left
    matrices = seen @ frfs @ right.mT
    normal = matrices.conj().mT @ matrices + 0.7 * np.eye(3) / columns[..., None] ** 2
    expected = np.linalg.solve(normal, matrices.conj().mT @ seen @ responses[:, :, None])
    assert_same(estimate.transformed_sources, expected[:, :, 0])
    assert_same(estimate.sources, (right.mT @ expected)[:, :, 0])
    assert_same(estimate.predict(), (frfs @ right.mT @ expected)[:, :, 0])
    assert_same(analysis.transform_frf(spr.frfs, left, right), left @ frfs @ right.mT)


def test_every_kind_comes_back_in_both_coordinates(frf, forces_for, assert_same):
    transform = ffl.Transform([[1, 1, 1], [2, -1, 0]], ["4Z+", "1Z-", "2Z+"], ["a", "b"])
    reduced = analysis.transform_frf(frf, sources=transform)
    truth = forces_for(reduced)
    spr = ffl.SPR(
        frf, truth.through(reduced), source_transform=transform, response_weights={"101Z+": 3}
    )
    estimate = spr.pinv()
    assert estimate.transformed_sources.dofs == ("a", "b", "3Z+")
    if isinstance(truth, ffl.TimeHistory):
        assert_same(estimate.transformed_sources, truth, 1e-3)
    else:  # accelerance is zero at 0 Hz
        assert_same(estimate.transformed_sources[1:], truth[1:], 1e-6)
    assert_same(estimate.predict(), spr.responses, 1e-3)


def test_a_weight_of_zero_removes_a_sensor(noise, assert_same):
    frfs, responses = noise(6, 5, 2), noise(6, 5)
    weighted = ffl.SPR(frfs, responses, LINES, response_weights=[1, 1, 1, 1, 0]).pinv()
    assert_same(weighted.sources, ffl.SPR(frfs[:, :4], responses[:, :4], LINES).pinv().sources)


def test_normalizing_takes_units_out_of_the_condition_number(noise, assert_same):
    frfs, responses = noise(6, 7, 4), noise(6, 7)
    rows, columns = 10.0 ** np.arange(-3, 4), np.array([1e-4, 1, 1e3, 10])
    plain = ffl.SPR(frfs, responses, LINES).normalized().tsvd(3)
    spr = ffl.SPR(frfs * np.outer(rows, columns), responses * rows, LINES)
    scaled = spr.normalized().tsvd(3)
    assert spr.pinv().diagnostics.condition.min() > 1e5
    assert scaled.diagnostics.condition.max() < 10
    assert_same(scaled.sources.values * columns, plain.sources)


def test_normalizing_is_free_of_units_with_uncoupled_entries(noise, assert_same):
    frfs, responses = noise(6, 7, 4), noise(6, 7)
    frfs[:, :4, :2] = frfs[:, 6, 3] = frfs[5] = 0
    rows, columns = 10.0 ** np.arange(-9, -2), np.array([1e-4, 1, 1e3, 10])
    plain = ffl.SPR(frfs, responses, LINES).normalized().tikhonov(0.1)
    spr = ffl.SPR(frfs * np.outer(rows, columns), responses * rows, LINES)
    assert_same(spr.normalized().tikhonov(0.1).sources.values * columns, plain.sources)


def test_a_notebook_shows_labels_as_text(noise):
    frf = ffl.FRF(noise(6, 3, 1), LINES, ["a", "b", "<b>&"])
    table = ffl.SPR(frf, noise(6, 3), validation="<b>&").pinv()._repr_html_()
    assert table.startswith("<table>")
    assert "&lt;b&gt;&amp;" in table
    assert "<b>" not in table
