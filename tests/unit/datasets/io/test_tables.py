"""The cases in which pandas alone would misread a table, at two block sizes."""

import numpy as np
import pytest

from rppg.datasets.io import tables
from rppg.datasets.io.headers import find_table
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file


@pytest.fixture(params=[1, tables.BLOCK_ROWS], ids=["small blocks", "one block"])
def create_table(request, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_ROWS", request.param)
    monkeypatch.setattr(tables, "ROW_CHARS_RANGE", (1, 1))
    return lambda text: find_table(write_text_file(tmp_path / "a.csv", text), ["a"], "a")


def test_numbers_are_rounded_correctly(create_table):
    values = np.r_[1_712_345_678 + np.random.default_rng(0).random(50), -0.0]
    (actual,) = create_table("\n".join(["a", *map(str, values)])).read_numbers("a")
    assert actual.tobytes() == values.tobytes()


@pytest.mark.parametrize("cell", ["True", "inf", "1_000", "1\0 2", "\ufeff1"])
def test_text_is_not_converted_to_a_number(create_table, cell):
    with pytest.raises(UserError, match=r"line 3: .* is not a number"):
        create_table(f"a,b\n1,1\n{cell},1\n").read_numbers("a")


def test_line_numbers_count_blank_lines_and_quoted_line_breaks(create_table):
    table = create_table('Title\na,b\n1,"x\n\ny"\n\n2\n,\n3,z,,\n')
    assert list(table.read_rows()) == [(3, ["1", "x\n\ny"]), (7, ["2", ""]), (9, ["3", "z"])]


@pytest.mark.parametrize("last_rows", ['2,"x\n3,y\n', '2,"x\n3,"y\n', '"2"3,x\n'])
def test_malformed_quotes_raise(create_table, last_rows):
    with pytest.raises(UserError, match=r"line 3: .* Check the quotes"):
        create_table(f"a,b\n1,w\n{last_rows}").read_numbers("a")


def test_extra_value_raises(create_table):
    with pytest.raises(UserError, match="line 4: 4 values under 2 columns"):
        create_table("a,b\n1,2\n3,4\n5,6,,7\n").read_numbers("a")


def test_decimal_comma_in_another_column_resolves_an_ambiguous_number(create_table):
    assert create_table("a;b\n1,234;1\n2;0,5\n").read_numbers("a")[0].tolist() == [1.234, 2]


def test_coerced_numbers_cover_the_selected_rows(create_table):
    table = create_table("a,b\n0,0\n\n1,x\n2,2\n3,3\n")
    actual = table.read_coerced_numbers([1, 0], slice(1, 3))
    np.testing.assert_array_equal(actual, [[np.nan, 2], [1, 2]])
