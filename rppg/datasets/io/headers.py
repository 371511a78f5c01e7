"""Detection of a table's header, delimiter and row of units, below any title lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from rppg.datasets.io.cells import (
    ERROR_VALUE_PATTERN,
    UNIT_PATTERN,
    is_missing,
    is_number,
    normalise_name,
)
from rppg.datasets.io.limits import MAX_ROWS
from rppg.datasets.io.rows import peek_rows, split_line
from rppg.datasets.io.tables import Table
from rppg.datasets.io.text import read_first_lines
from rppg.errors import UserError

# The space is tried last and separately, because it also splits a title into words.
DELIMITER_GROUPS = (";\t|,", " ")
MAX_TITLE_LINES = 100
# A single word above a column of numbers counts as a corrupt value, unless it is one of these.
COLUMN_NAME_PATTERN = re.compile(
    r"t|pts|(frame)?time(stamp)?s?|ppg|bvp|pleth|pulse|wave(form)?|signal|values?|sep"
)


class NoTableError(UserError):
    """The file is readable, but has no table with the requested columns."""


def find_table(
    path: Path, required_patterns: Sequence[str], description: str, max_rows: int = MAX_ROWS
) -> Table:
    """Return the table under the first line that has a column for each of `required_patterns`.

    `description` names these columns in the message of the NoTableError.
    """

    def is_header(names: list[str]) -> bool:
        return len(names) >= len(required_patterns) and all(
            any(re.fullmatch(pattern, name) for name in names) for pattern in required_patterns
        )

    lines = read_first_lines(path, MAX_TITLE_LINES, max_rows)
    for delimiters in DELIMITER_GROUPS:
        for line_number, line in enumerate(lines, start=1):
            headers = {
                delimiter: names
                for delimiter in delimiters
                if is_header(names := list(map(normalise_name, split_line(line, delimiter))))
            }
            if headers:
                delimiter, header = max(headers.items(), key=lambda item: len(item[1]))
                return _create_table(path, delimiter, header, line_number + 1)
    raise _create_no_table_error(path, lines, f"a header with {description}")


def find_numeric_table(path: Path, column_count: int, allow_extra_columns: bool = False) -> Table:
    """Return the table of `column_count` numeric columns, which are named "0", "1" and so on."""

    def is_data_row(cells: list[str]) -> bool:
        values = [cell for cell in cells if cell]
        if len(values) < column_count or (len(values) > column_count and not allow_extra_columns):
            return False
        return all(is_number(value) or is_missing(value) for value in values)

    lines = read_first_lines(path, MAX_TITLE_LINES)
    for delimiter in "".join(DELIMITER_GROUPS):
        rows = [split_line(line, delimiter) for line in lines]
        if not (data_indices := [index for index, cells in enumerate(rows) if is_data_row(cells)]):
            continue
        start = _find_data_start(lines, rows, data_indices[0], column_count)
        used_columns = {column for i in data_indices for column, cell in enumerate(rows[i]) if cell}
        first_column, last_column = min(used_columns), max(used_columns)
        if any(any(cells[:first_column]) for cells in rows[start:]):
            continue
        if allow_extra_columns or last_column - first_column + 1 == column_count:
            header = [str(column - first_column) for column in range(last_column + 1)]
            return _create_table(path, delimiter, header, start + 1)
    raise _create_no_table_error(path, lines, f"rows of {column_count} number(s)")


def is_heading(cells: list[str], column_count: int) -> bool:
    """Return whether a row above `column_count` numeric columns is a heading.

    A heading is any row that is not data: a title, a header of column names, or a row of units.
    """
    if all(map(is_missing, cells)):
        return False
    if column_count > 1:
        return sum(map(is_number, cells)) < column_count / 2
    text = " ".join(cells).strip()
    is_name = COLUMN_NAME_PATTERN.fullmatch(normalise_name(text)) or UNIT_PATTERN.fullmatch(text)
    return bool(is_name) or len(re.findall(r"[^\W\d_]{2,}", text)) > 1


def _find_data_start(
    lines: list[str], rows: list[list[str]], first_valid_index: int, column_count: int
) -> int:
    """Return the index of the first line of data, which may precede the first valid row.

    Lines between the last heading and the first valid row are corrupt data, and must be reported.
    """
    headings = (i for i in range(first_valid_index) if is_heading(rows[i], column_count))
    if (heading_index := max(headings, default=None)) is None:
        return 0
    heading, start = lines[heading_index], heading_index + 1
    if column_count == 1 and any(rows[start]) and _may_be_corrupt_sample(heading):
        return heading_index
    if COLUMN_NAME_PATTERN.fullmatch(normalise_name(heading)):
        return start
    return next(i for i in range(start, len(rows)) if any(rows[i]))  # blank lines under a title


def _may_be_corrupt_sample(line: str) -> bool:
    """Return whether the line directly above a column of numbers may be its first value."""
    if ERROR_VALUE_PATTERN.fullmatch(text := line.strip()):
        return True
    tokens = normalise_name(text).split("_")
    is_name = UNIT_PATTERN.fullmatch(text) or any(map(COLUMN_NAME_PATTERN.fullmatch, tokens))
    return len(tokens) <= 2 and not is_name


def _create_table(path: Path, delimiter: str, header: list[str], first_line: int) -> Table:
    """Return the table whose rows start at `first_line`, or under the rows of units there."""
    units: tuple[str, ...] = ()
    for line_number, cells in peek_rows(path, delimiter, first_line):
        if _is_unit_row(cells) and not any(cells[len(header) :]):
            first_line, units = line_number + 1, tuple(map(normalise_name, cells))
        elif any(cells):
            return Table(path, delimiter, header, first_line, cells, units)
    raise NoTableError(f"{path} has a header but no rows.")


def _is_unit_row(cells: list[str]) -> bool:
    units = [cell for cell in cells if not is_missing(cell) and cell != "1"]  # 1: dimensionless
    return bool(units) and all(
        UNIT_PATTERN.fullmatch(unit) and not ERROR_VALUE_PATTERN.fullmatch(unit) for unit in units
    )


def _create_no_table_error(path: Path, lines: list[str], expected: str) -> NoTableError:
    content = f"It starts with {lines[0].strip()[:80]!r}" if lines else "It is empty"
    return NoTableError(f"{path} needs {expected}. {content}.")
