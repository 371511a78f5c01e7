"""A report's structure, and the formatting of its tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rppg.report.terms import SCORE_NAMES, format_heading

# A column whose name ends in one of these holds a fraction, and is shown as a percentage.
FRACTION_SUFFIXES = ("within_5_bpm", "answered", "shared_windows", "rejected", "_cardiac", "_share")
# A column whose name ends in one of these is shown with decimals even if its values are integers.
CONTINUOUS_SUFFIXES = ("_bpm", "_r", "_rho", "_ms")


@dataclass(frozen=True)
class ReportItem:
    """A table, a figure, or both.

    Attributes:
        key: the HTML id, and the stem of the item's files in tables/ and figures/.
        is_collapsed: whether the page hides the table until the reader expands it.
        headings: headings by column name, which take precedence over `format_heading`.
    """

    key: str
    title: str
    caption: str = ""
    table: pd.DataFrame | None = None
    figure: Figure | None = None
    is_collapsed: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_numeric_column(self) -> list[bool]:
        return [] if self.table is None else [dtype.kind in "iuf" for dtype in self.table.dtypes]

    def format_table(self) -> pd.DataFrame:
        """Return the table's headings and cells as text, for HTML, LaTeX and the console."""
        table = pd.DataFrame() if self.table is None else self.table
        cells = {column: _format_column(str(column), table[column]) for column in table}
        return pd.DataFrame(cells, dtype=object).rename(
            columns=lambda column: self.headings.get(column) or format_heading(column)
        )


@dataclass(frozen=True)
class ReportSection:
    """A self-contained part of a report.

    Attributes:
        summary: a headline, followed by the sentences that support it.
        subsections: the items, by subsection title. The first item must have a table.
    """

    title: str
    summary: list[str]
    subsections: dict[str, list[ReportItem]]

    @property
    def items(self) -> list[ReportItem]:
        return [item for items in self.subsections.values() for item in items]

    def to_text(self) -> str:
        """Return the title, the first table and the summary."""
        table = self.items[0].format_table().to_string(index=False)
        return "\n".join(["", self.title, table, "", *self.summary])


@dataclass(frozen=True)
class Report:
    """The content of one page. `notices` are caveats that apply to all `sections`."""

    sections: list[ReportSection]
    notices: list[str]

    @property
    def items(self) -> dict[str, ReportItem]:
        """The items of all sections, by key."""
        return {item.key: item for section in self.sections for item in section.items}

    def to_text(self) -> str:
        """Return the content of summary.txt."""
        return "\n".join([*self.notices, *(section.to_text() for section in self.sections)])


def collect_subsections(
    subsections: Mapping[str, Iterable[ReportItem]], prefix: str = "", suffix: str = ""
) -> dict[str, list[ReportItem]]:
    """Return the non-empty `subsections`, with `prefix` and `suffix` added to each item's key."""
    collected = {
        title: [replace(item, key=prefix + item.key + suffix) for item in items]
        for title, items in subsections.items()
    }
    return {title: items for title, items in collected.items() if items}


def _format_column(name: str, column: pd.Series) -> list[str]:
    if name == "relationship":
        return [" vs. ".join(SCORE_NAMES[key] for key in value.split(" ~ ")) for value in column]
    if not pd.api.types.is_numeric_dtype(column):
        return ["" if pd.isna(value) else str(value) for value in column]
    if not name.endswith(CONTINUOUS_SUFFIXES) and (column.dropna() % 1 == 0).all():
        decimal_count = 0
    else:
        decimal_count = 3 if column.abs().max() <= 1 and not name.endswith("_bpm") else 2
    return [_format_number(name, value, decimal_count) for value in column]


def _format_number(column_name: str, value: float, decimal_count: int) -> str:
    if not np.isfinite(value):
        return "–"
    if column_name.endswith("_p"):
        return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}"
    if column_name.endswith(FRACTION_SUFFIXES):
        return f"{100 * value:.1f} %"
    return f"{value:.{decimal_count}f}"
