"""The content of a table cell: a number, a missing value, a unit or a name."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from rppg.errors import UserError

MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--"}
NUMBER_PATTERN = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
# Among strings of these characters, float() accepts exactly those that match NUMBER_PATTERN.
FLOAT_CHARACTERS_PATTERN = re.compile(r"[-+.0-9eE]*")
# In 1,234 and 1.234, the mark may be a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Replaces the Unicode minus sign, and deletes marks that can only be thousands separators.
NUMBER_TRANSLATION = str.maketrans("−", "-", "\u00a0\u2009\u202f'’")
UNIT_PATTERN = re.compile(
    r"[(\[]\D*[)\]]|[mµμun]?s|(milli)?sec(ond)?s?|bpm|1/min|hz|%|a\.? ?u\.?|arb\.?|units?|counts?"
    r"|adc|raw|[mµμ]?v|m?g|m/s.*|percent|score|unitless|dimensionless|0-1",
    re.IGNORECASE,
)
# Error values of spreadsheets and data loggers, such as #VALUE!, -nan(ind) and "no data".
ERROR_VALUE_PATTERN = re.compile(
    r"#[\w/]+[!?]|.*(?<![a-z])(nan|null|err(or)?|invalid|missing|bad|lost|no.(data|signal|value))"
    r"(?![a-z]).*",
    re.IGNORECASE,
)
PLACEHOLDER_NAMES = {
    "na", "n_a", "nan", "null", "none", "nil", "unknown", "missing", "undefined", "tbd", "todo",
    "not_available", "not_applicable", "not_known",
}  # fmt: skip


def normalise_name(cell: str) -> str:
    """Return a column name in lower case, with `_` between words."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def is_number(cell: str) -> bool:
    return bool(NUMBER_PATTERN.fullmatch(cell.translate(NUMBER_TRANSLATION)))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_VALUES


def is_placeholder(cell: str) -> bool:
    """Return whether a cell marks an unknown name, as `#N/A` and `?` do."""
    if cell in ("Na", "Nan", "Nil"):  # given names
        return False
    return normalise_name(cell) in {"", *PLACEHOLDER_NAMES} or bool(re.match(r"#|Err:\d", cell))


def coerce_numbers(cells: np.ndarray) -> np.ndarray:
    """Convert strings (n,) with either decimal mark to floats; NaN unless a finite number.

    Unlike `pandas.to_numeric`, this rounds correctly, which matters for Unix timestamps.
    """
    if FLOAT_CHARACTERS_PATTERN.fullmatch("".join(cells)):
        with suppress(ValueError):
            values = cells.astype(float)
            return np.where(np.isfinite(values), values, np.nan)
    return np.fromiter(map(_coerce_number, cells), float, len(cells))


def _coerce_number(cell: str) -> float:
    text = cell if cell.isascii() and "'" not in cell else cell.translate(NUMBER_TRANSLATION)
    value = float(text.replace(",", ".")) if NUMBER_PATTERN.fullmatch(text) else math.nan
    return value if math.isfinite(value) else math.nan


def parse_numbers(path: Path, cells: np.ndarray, line_numbers: np.ndarray) -> np.ndarray:
    """Convert strings (n,) to floats, with NaN for a missing value; raise for any other text.

    `path` and `line_numbers` (n,) locate the cells in the error message.
    """
    values = coerce_numbers(cells)
    for index in np.flatnonzero(np.isnan(values)):
        if not is_missing(cell := cells[index]):
            raise UserError(
                f"{path}, line {line_numbers[index]}: {cell[:40]!r} is not a number. Correct the "
                "value, write NaN for a missing value, or delete the line if it has no data."
            )
    return values


def find_ambiguous_number(cells: Iterable[str], mark: str) -> str | None:
    """Return the first cell like 1,234, unless another cell shows that `mark` is a decimal mark."""
    example = None
    for cell in cells:
        if mark in cell and is_number(cell):
            if not AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell):
                return None
            example = example or cell
    return example
