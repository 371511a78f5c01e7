"""Escaping of spreadsheet formulas in columns that are not plain strings."""

import pandas as pd

from rppg.results.tables import write_csv


def test_formulas_are_escaped_in_columns_of_any_type(tmp_path):
    table = pd.DataFrame({"mixed": ["=1+1", 2], "=kind": pd.Categorical(["@a", "b"])})
    write_csv(tmp_path / "table.csv", table)
    assert (tmp_path / "table.csv").read_text() == "mixed,'=kind\n'=1+1,'@a\n2,b\n"
