"""The columns of a delimited text table, as strings or as validated numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from rppg.datasets.io.cells import coerce_numbers, find_ambiguous_number, parse_numbers
from rppg.datasets.io.limits import check_array_size
from rppg.datasets.io.rows import RowBlock, read_row_blocks
from rppg.errors import UserError

# pandas has a fixed cost per column and block, so blocks are sized in rows.
BLOCK_ROWS = 4096
ROW_CHARS_RANGE = (16, 512)  # bounds the estimate of a row's length, and so a block's memory


@dataclass(frozen=True)
class Table:
    """The location and format of a table's rows. `rppg.datasets.io.headers` detects them.

    Each `read_…` method parses the file once, in blocks, for all the columns that it is given. A
    column is selected by a regular expression that matches its whole name.

    Attributes:
        header: normalised column names; "0", "1", … for a table without a header.
        first_line: the number of the first line after the header and the row of units, from 1.
        first_row: the cells of the first row that is not blank.
        units: the normalised cells of a row of units under the header.
    """

    path: Path
    delimiter: str
    header: list[str]
    first_line: int
    first_row: list[str]
    units: tuple[str, ...] = ()

    def find_column(self, pattern: str) -> int | None:
        """Return the index of the column that matches `pattern`; raise if several do."""
        indices = [index for index, name in enumerate(self.header) if re.fullmatch(pattern, name)]
        if len(indices) > 1:
            names = " and ".join(self.header[index] for index in indices)
            raise UserError(
                f"{self.path}: the columns {names} name the same quantity. Keep one of them."
            )
        return indices[0] if indices else None

    def read_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells, one per column, of each row that is not blank."""
        column_count = len(self.header)
        for block in self._read_data_blocks():
            padding = [""] * (column_count - block.cells.shape[1])
            for line_number, cells in zip(block.line_numbers.tolist(), block.cells, strict=True):
                yield line_number, [*cells[:column_count], *padding]

    def read_numbers(self, *patterns: str) -> list[np.ndarray]:
        """Return (n_rows,) floats for each pattern, with NaN for a missing value or column.

        Blank rows are skipped, so the table needs a column of times. See also `read_samples`.
        """
        return self._parse_columns(patterns, self._read_data_blocks())

    def read_samples(self, *patterns: str) -> list[np.ndarray]:
        """Like `read_numbers`, for a table in which the row index determines a sample's time.

        A blank or short row raises, because skipping a dropped sample would shift all later ones.
        """
        blank_lines, data_lines, cell_counts = [], [], []

        def record_rows(block: RowBlock) -> RowBlock:
            is_blank = block.is_blank
            # In a table of several columns, a blank line is a row only if it has delimiters.
            is_row = (block.cell_counts > 1) | (len(self.header) == 1)
            blank_lines.append(block.line_numbers[is_blank & is_row])
            data_lines.append(block.line_numbers[~is_blank])
            cell_counts.append(block.cell_counts[~is_blank])
            return block.select_rows(~is_blank)

        columns = self._parse_columns(patterns, map(record_rows, self._read_blocks()))
        line_numbers = np.concatenate(data_lines)
        for pattern, values in zip(patterns, columns, strict=True):
            is_short = np.concatenate(cell_counts) <= (self.find_column(pattern) or 0)
            dropped_lines = self._find_dropped_samples(
                values, line_numbers, np.concatenate(blank_lines)
            )
            for line_number in chain(dropped_lines, line_numbers[is_short]):
                raise UserError(
                    f"{self.path}, line {line_number} has no value. It may be a dropped sample or "
                    "a blank line, which changes the time of all later samples. Write NaN there, "
                    "or delete the line."
                )
        return columns

    def read_coerced_numbers(self, indices: Sequence[int], rows: slice) -> np.ndarray:
        """Return (len(indices), n) floats of the columns at `indices`, with NaN for any text.

        `rows` selects among the rows that are not blank. Parsing ends at `rows.stop`.
        """
        parts, offset, value_count = [], 0, 0
        for block in self._read_data_blocks(rows.stop):
            stop = None if rows.stop is None else rows.stop - offset
            selection = block.select_rows(slice(max((rows.start or 0) - offset, 0), stop))
            value_count += len(indices) * len(selection)
            check_array_size(self.path, value_count * np.dtype(float).itemsize)
            parts.append([coerce_numbers(selection.get_column(index)) for index in indices])
            offset += len(block)
            if rows.stop is not None and offset >= rows.stop:
                break
        return np.concatenate(parts, axis=1)

    def find_line_number(self, row_index: int) -> int:
        """Return the line of the non-blank row at `row_index`, for an error message."""
        line_numbers = [block.line_numbers for block in self._read_data_blocks()]
        return int(np.concatenate(line_numbers)[row_index])

    def _read_blocks(self, expected_rows: int | None = None) -> Iterator[RowBlock]:
        """Yield all rows. `expected_rows` shrinks the blocks for a caller that stops early."""
        column_count = len(self.header)
        row_chars = int(np.clip(2 + len(", ".join(self.first_row)), *ROW_CHARS_RANGE))
        block_chars = row_chars * min(expected_rows or BLOCK_ROWS, BLOCK_ROWS)
        for block in read_row_blocks(self.path, self.delimiter, self.first_line, block_chars):
            for index in np.flatnonzero((block.cells[:, column_count:] != "").any(axis=1)):
                raise UserError(
                    f"{self.path}, line {block.line_numbers[index]}: {block.cell_counts[index]} "
                    f"values under {column_count} columns. Put quotes around a value that "
                    f"contains the delimiter {self.delimiter!r}."
                )
            yield block

    def _read_data_blocks(self, expected_rows: int | None = None) -> Iterator[RowBlock]:
        return (block.select_rows(~block.is_blank) for block in self._read_blocks(expected_rows))

    def _parse_columns(
        self, patterns: Sequence[str], blocks: Iterator[RowBlock]
    ) -> list[np.ndarray]:
        indices = [self.find_column(pattern) for pattern in patterns]
        parts: list[list[np.ndarray]] = [[] for _ in indices]
        indices_with_comma = set()
        for block in blocks:
            for index, column_parts in zip(indices, parts, strict=True):
                cells = block.get_column(index)
                column_parts.append(parse_numbers(self.path, cells, block.line_numbers))
                if "," in "".join(cells):
                    indices_with_comma.add(index)
        columns = [np.concatenate(parts.pop(0)) for _ in indices]
        for index, values in zip(indices, columns, strict=True):
            self._check_decimal_mark(index, values, has_comma=index in indices_with_comma)
        return columns

    def _check_decimal_mark(self, index: int | None, values: np.ndarray, has_comma: bool) -> None:
        """Raise if the decimal mark of the column at `index` may be a thousands separator."""
        is_integer, magnitudes = values % 1 == 0, np.abs(values)
        non_integers = magnitudes[~is_integer & np.isfinite(values)]
        if not non_integers.size or non_integers.min() < 1:
            return

        def read_cells() -> Iterator[str]:
            return chain.from_iterable(block.get_column(index) for block in self._read_blocks())

        example = None
        if has_comma and find_ambiguous_number(read_cells(), ","):
            # A decimal comma in any other column resolves the ambiguity.
            all_cells = chain.from_iterable(block.cells.flat for block in self._read_blocks())
            example = find_ambiguous_number(all_cells, ",")
        # A point is a decimal mark, unless integers are much larger, as when 1.002 follows 998.
        if not example and magnitudes[is_integer].max(initial=0) > 10 * non_integers.max():
            example = find_ambiguous_number(read_cells(), ".")
        if example:
            raise UserError(
                f"{self.path}: {example!r} may have a decimal mark or a thousands separator. "
                "Save the numbers with a decimal point and without digit grouping."
            )

    def _find_dropped_samples(
        self, values: np.ndarray, data_lines: np.ndarray, blank_lines: np.ndarray
    ) -> np.ndarray:
        """Return the numbers of the lines that may be samples without a value.

        `values` (n,) are on the lines `data_lines` (n,), and `blank_lines` are the blank rows.
        """
        # A first row of only dashes (or "n/a", with several columns) is either a row of units or a
        # dropped sample, so it is reported.
        fillers = ("", "n/a", "none") if len(self.first_row) > 1 else ("",)
        if all(cell.strip("-").lower() in fillers for cell in self.first_row):
            return data_lines[:1]
        line_steps = np.diff(data_lines, prepend=self.first_line - 1)
        if len(line_steps) > 2 and (line_steps[1:] == 2).all():  # double spacing
            return blank_lines[:0]
        follows_gap = line_steps > 1
        if len(values) > 2 and (np.diff(values) > 0).all():
            # In a column of timestamps, a dropped sample also shows as a long step.
            median_step = np.median(np.diff(values))
            follows_gap &= np.diff(values, prepend=-median_step) >= 1.5 * median_step
        inner_lines = blank_lines[blank_lines < data_lines[-1]]
        return inner_lines[follows_gap[np.searchsorted(data_lines, inner_lines)]]
