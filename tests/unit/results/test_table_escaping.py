import pandas as pd
import pytest

from rppg.results.tables import read_windows, write_csv

SUBJECTS = ["=1+1", "@x", "-2+3", "'quoted", "007", "NA", "", "-1"]


@pytest.fixture
def csv_path(tmp_path):
    write_csv(path := tmp_path / "windows.csv", pd.DataFrame({"subject": SUBJECTS, "hr_bpm": -1.5}))
    return path


def test_text_that_resembles_a_formula_is_escaped(csv_path):
    assert csv_path.read_text().splitlines()[1:4] == ["'=1+1,-1.5", "'@x,-1.5", "'-2+3,-1.5"]


def test_subject_names_survive_a_round_trip(csv_path):
    assert read_windows(csv_path).subject.tolist() == SUBJECTS
