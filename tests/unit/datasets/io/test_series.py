import numpy as np
import pytest

from rppg.datasets.io.series import read_series
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file

CORRUPT_CELLS = [
    "#DIV/0!", "#VALUE!", "error", "x1.5", "no data", "(null)", "-nan(ind)", "abc def",
]  # fmt: skip


@pytest.fixture
def read_samples(tmp_path):
    return lambda text: read_series(write_text_file(tmp_path / "a.csv", text), "bvp")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NaN\n5\n3\n4\n", [np.nan, 5, 3, 4]),
        ("Wrist pulse of s1\n\n5,5\n3\n4\n\n\n", [5.5, 3, 4]),
        ("BVP\na.u.\n5\n3\n4\n", [5, 3, 4]),
        (",BVP\n0,5\n1,3\n2,4\n", [5, 3, 4]),
        ("5\r\r\n3\r\r\n4\r\r\n", [5, 3, 4]),
        ("0\n33\n\n67\n100\n133\n", [0, 33, 67, 100, 133]),  # timestamps without a gap
    ],
)
def test_samples_keep_their_indices(read_samples, text, expected):
    np.testing.assert_array_equal(read_samples(text), expected)


@pytest.mark.parametrize("cell", CORRUPT_CELLS)
def test_corrupt_first_sample_is_not_a_title(read_samples, cell):
    with pytest.raises(UserError, match=r"line 1: .* is not a number"):
        read_samples(f"{cell}\n5\n3\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n5\n3\n4\n", "line 1 has no value"),
        ("5\n3\n\n4\n1\n", "line 3 has no value"),
        ("0\n33\n\n100\n133\n", "line 3 has no value"),
        ("BVP,SQ2\n-,-\n5,1\n3,1\n", "line 2 has no value"),
        ("SQ2,BVP\n1,5\n,\n1,3\n", "line 3 has no value"),
        ("SQ2,BVP\n1,5\n1,3\nEnd\n", "line 4 has no value"),
        (",0\n0,52\n1,50\n", "line 1"),  # an index column is not a decimal comma
    ],
)
def test_row_that_could_shift_later_samples_raises(read_samples, text, message):
    with pytest.raises(UserError, match=message):
        read_samples(text)
