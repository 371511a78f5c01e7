"""CSV files of results, in which names from a dataset are never parsed as numbers or formulas."""

import re
from io import BytesIO
from pathlib import Path

import pandas as pd

from rppg.datasets.recording import ATTRIBUTES
from rppg.files import translate_parse_error, write_text

TEXT_COLUMNS = (
    "subject",
    "recording",
    "condition",
    *ATTRIBUTES,
    "reason",
    "unscored",
    "training_range",
    "skin_source",
)
# A spreadsheet evaluates a cell that matches this. A leading apostrophe escapes the cell.
FORMULA_PATTERN = re.compile(r"(?=[=+\-@\t\r'])(?![-+]?\d+$)")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write `table` atomically, with 7 significant digits and with formulas escaped."""
    escaped = table.rename(columns=_escape_formula)
    for column in escaped.select_dtypes(["str", "object", "category"]):
        escaped[column] = escaped[column].astype(object).map(_escape_formula)
    write_text(path, escaped.to_csv(index=False, float_format="%.7g", lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    """Read a file of `write_csv`. An empty cell is "" in TEXT_COLUMNS, and NaN elsewhere."""
    dtypes = dict.fromkeys(TEXT_COLUMNS, "str")
    with translate_parse_error(path):
        content = path.read_bytes()
        if not content.endswith(b"\n"):
            raise ValueError("the last row is truncated")
        table = pd.read_csv(BytesIO(content), dtype=dtypes, keep_default_na=False, na_values=[""])
    text_columns = table.columns.intersection(list(TEXT_COLUMNS))
    return table.assign(
        **{column: table[column].fillna("").str.removeprefix("'") for column in text_columns}
    )


def read_windows(path: Path) -> pd.DataFrame:
    """Read a table of windows, in which every column outside TEXT_COLUMNS is float."""
    table = read_csv(path)
    with translate_parse_error(path):
        return table.astype({column: float for column in table if column not in TEXT_COLUMNS})


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA_PATTERN.match(cell) else cell
