"""Reading an attribution directory of the released format."""

import pytest

from rppg.results.attribution import AttributionResult
from tests.support.commands import STORED_DIRECTORY


def test_stored_clip_has_the_score_of_the_stored_table():
    result = AttributionResult(STORED_DIRECTORY / "explanation")
    (row,), (expected_saco,) = result.read_rows("r0", 1), result.scores.saco
    assert row["saco"] == pytest.approx(expected_saco)
