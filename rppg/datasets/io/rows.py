"""The rows of a delimited text file, parsed by pandas in blocks of bounded size.

pandas reports neither line numbers nor row lengths, and it accepts malformed quotes, which can
merge rows. So rows are measured here first, by the `csv` module where they have quotes.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rppg.datasets.io.text import open_text
from rppg.errors import UserError

MAX_BLOCK_CELLS = 2**18  # after short rows are padded to the longest
SUBSTITUTE_CHARACTER = "\x1a"  # replaces NUL, at which pandas would truncate a cell


@dataclass(frozen=True)
class RowBlock:
    """Consecutive rows of a table.

    Attributes:
        cells: (n_rows, n_columns) stripped strings. Short rows are padded with empty strings.
        line_numbers: (n_rows,) the line on which each row starts, from 1.
        cell_counts: (n_rows,) the length of each row before padding.
    """

    cells: np.ndarray
    line_numbers: np.ndarray
    cell_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def is_blank(self) -> np.ndarray:
        is_blank = self.cells[:, 0] == ""
        is_blank[is_blank] = (self.cells[is_blank] == "").all(axis=1)
        return is_blank

    def select_rows(self, rows: np.ndarray | slice) -> RowBlock:
        return RowBlock(self.cells[rows], self.line_numbers[rows], self.cell_counts[rows])

    def get_column(self, index: int | None) -> np.ndarray:
        """Return a column's strings (n_rows,); all empty if the block has no such column."""
        if index is None or index >= self.cells.shape[1]:
            return np.full(len(self), "", object)
        return self.cells[:, index]


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the stripped cells of one line. Malformed quotes are accepted, as in a title."""
    (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def peek_rows(path: Path, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and stripped cells, to inspect the start of a table."""
    with open_text(path) as file:
        line_number, lines = first_line, islice(file, first_line - 1, None)
        for row_lines, cells in _split_rows(path, lines, delimiter, first_line):
            yield line_number, [cell.strip() for cell in cells]
            line_number += len(row_lines)


def read_row_blocks(
    path: Path, delimiter: str, first_line: int, block_chars: int
) -> Iterator[RowBlock]:
    """Yield all rows from the line number `first_line` on, including blank ones.

    A block ends with the row in which its text exceeds `block_chars`, or earlier.
    """
    with open_text(path) as file:
        line_number = 1 + sum(1 for _ in islice(file, first_line - 1))
        while lines := file.readlines(block_chars):
            if delimiter == " " or '"' in "".join(lines):
                rows, line_counts, cell_counts = _measure_rows(
                    # A quoted cell with a line break may continue after the block's last line.
                    _split_rows(path, chain(lines, file), delimiter, line_number),
                    len(lines),
                )
            else:
                rows, line_counts = lines, [1] * len(lines)
                cell_counts = [line.count(delimiter) + 1 for line in lines]
            line_numbers = np.cumsum([line_number, *line_counts])
            line_number = int(line_numbers[-1])
            yield from _parse_rows(rows, line_numbers[:-1], np.array(cell_counts), delimiter)


def _split_rows(
    path: Path, lines: Iterable[str], delimiter: str, line_number: int
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each row's lines and cells, validating its quotes. `lines` start at `line_number`."""
    row_lines: list[str] = []

    def record_line(line: str) -> str:
        row_lines.append(line)
        return line

    recorded_lines = map(record_line, lines)
    reader = csv.reader(recorded_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield row_lines, cells
            line_number += len(row_lines)
            row_lines = []
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line_number}: {error}. Check the quotes in that row."
        ) from error


def _measure_rows(
    split_rows: Iterator[tuple[list[str], list[str]]], total_line_count: int
) -> tuple[list[str], list[int], list[int]]:
    """Return the text, line count and cell count of the rows that cover `total_line_count`."""
    rows, line_counts, cell_counts = [], [], []
    while total_line_count > 0:
        row_lines, cells = next(split_rows)
        rows.append("".join(row_lines))
        line_counts.append(len(row_lines))
        cell_counts.append(len(cells))
        total_line_count -= len(row_lines)
    return rows, line_counts, cell_counts


def _parse_rows(
    rows: list[str], line_numbers: np.ndarray, cell_counts: np.ndarray, delimiter: str
) -> Iterator[RowBlock]:
    import pandas as pd

    column_count = max(cell_counts.max(), 1)
    if len(rows) > 1 and len(rows) * column_count > MAX_BLOCK_CELLS:
        for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
            yield from _parse_rows(rows[half], line_numbers[half], cell_counts[half], delimiter)
        return
    header = delimiter.join(map(str, range(column_count)))
    text = f"{header}\n{''.join(rows).removesuffix('\n')}\n".replace("\0", SUBSTITUTE_CHARACTER)
    table = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=delimiter,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    cells = np.frompyfunc(str.strip, 1, 1)(table.to_numpy())
    yield RowBlock(np.asarray(cells), line_numbers, cell_counts)
