"""Text files that contain only numeric series, in columns or in lines."""

from pathlib import Path

import numpy as np

from rppg.datasets.io.cells import parse_numbers
from rppg.datasets.io.headers import NoTableError, find_numeric_table, find_table, is_heading
from rppg.datasets.io.text import read_text

MAX_SERIES_LINES = 100  # a file with more lines has its series in columns
MAX_HEADING_CELLS = 20  # the cells of a line that are inspected to recognise a heading


def read_columns(path: Path, column_count: int) -> list[np.ndarray]:
    """Return `column_count` columns (n_rows,) of numbers, whatever their header.

    With several columns, one is assumed to be the time, and blank rows are skipped. With one
    column, the row index determines the time, so a blank row raises UserError.
    """
    table = find_numeric_table(path, column_count)
    read = table.read_samples if column_count == 1 else table.read_numbers
    return read(*map(str, range(column_count)))


def read_series(path: Path, pattern: str) -> np.ndarray:
    """Return the samples (n,) of the column that matches `pattern`, or else of the only column."""
    try:
        return find_table(path, [pattern], pattern).read_samples(pattern)[0]
    except NoTableError:
        return read_columns(path, 1)[0]


def read_line_series(path: Path) -> list[np.ndarray]:
    """Return one array (n,) per line of numbers, skipping any title.

    At most MAX_SERIES_LINES + 1 arrays are returned.
    """
    series: list[np.ndarray] = []
    for line_number, line in enumerate(read_text(path).splitlines(), start=1):
        if not (cells := line.replace(";", " ").split()):
            continue
        first_cells = cells[:MAX_HEADING_CELLS]
        if series or not is_heading(first_cells, len(first_cells) + 1):
            line_numbers = np.full(len(cells), line_number)
            series.append(parse_numbers(path, np.array(cells, object), line_numbers))
        if len(series) > MAX_SERIES_LINES:
            break
    return series
