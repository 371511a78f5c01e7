import pandas as pd
import pytest

from rppg.evaluation.breakdowns import assign_rate_bands, compute_offset_metrics
from tests.support.evaluation import create_scored_rows


def test_offsets_partition_the_windows():
    rows = create_scored_rows()
    table = compute_offset_metrics(rows)
    assert (len(table), table.windows.sum()) == (20, len(rows))


def test_an_offset_selects_non_overlapping_windows():
    rows = create_scored_rows()
    expected_bpm = rows.error_bpm[rows.start_s.isin([1.5, 11.5])].abs().mean()
    assert compute_offset_metrics(rows).mae_bpm[1.5] == pytest.approx(expected_bpm)


def test_a_rate_band_includes_its_lower_edge():
    bands = assign_rate_bands(pd.Series([59.9, 60, 139.9, 140]))
    assert bands.cat.codes.tolist() == [0, 1, 4, 5]
