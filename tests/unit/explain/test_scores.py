import numpy as np
import pytest

from rppg.explain.scores import compute_coverage, compute_saco, normalise_map

HEATMAP = np.array([[0.1, 1.0], [0.5, 0.0]])


def test_saco_matches_a_worked_example():
    impacts = np.array([[3.0, 4], [1, 2]])
    # The ranked saliences 1, 0.5, 0.1 and 0 have impacts 4, 1, 3 and 2: two discordant pairs.
    expected = (0.5 + 0.9 + 1 - 0.4 - 0.5 + 0.1) / 3.4
    assert compute_saco(HEATMAP, lambda mask: impacts[mask].sum(), 4) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_saco_is_extreme_when_impact_is_monotonic_in_salience(sign):
    assert compute_saco(HEATMAP, lambda mask: sign * HEATMAP[mask].sum(), 4) == sign


def test_saco_is_nan_when_all_impacts_are_equal():
    assert np.isnan(compute_saco(HEATMAP, lambda mask: 0.0, 4))


def test_coverage_matches_a_worked_example():
    heatmap = normalise_map(np.array([[2.0, 3], [6, 2]]), (2, 2))
    assert compute_coverage(heatmap, np.array([[1, 1], [0, 1]])) == pytest.approx(0.25 / 1.25)


def test_constant_map_cannot_be_normalised():
    assert normalise_map(np.full((4, 4), 0.3), (8, 8)) is None
