"""Writing a report: one self-contained HTML page, and its tables and figures as separate files."""

import base64
from io import BytesIO
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from rppg.files import write_atomically, write_text
from rppg.report.items import Report, ReportItem
from rppg.results.directory import OutputDirectory
from rppg.results.tables import write_csv

SIMULATION_NOTICE = "Simulated video. These results do not indicate accuracy on real subjects."
# Characters that pdfLaTeX cannot typeset, and "[", which it would parse as an option of "\\".
LATEX_REPLACEMENTS = str.maketrans(
    {"ρ": r"$\rho$", "κ": r"$\kappa$", "<": "$<$", ">": "$>$", "[": "{[}"}
)
# Without a creation date, the same figure gives the same PDF file.
FIGURE_METADATA = {"png": {}, "pdf": {"CreationDate": None}}


def render_report(report: Report, path: Path, name: str) -> None:
    """Write the files of `report` to the directory `path`. `name` is the page's title.

    The HTML page is written last, because its presence marks the report as complete.
    """
    directory, images = OutputDirectory(path), {}
    for item in report.items.values():
        if item.table is not None:
            write_csv(directory.tables_directory / f"{item.key}.csv", item.table)
            write_text(directory.tables_directory / f"{item.key}.tex", format_latex_table(item))
        if item.figure is not None:
            png = _write_figure(item.figure, directory.figures_directory, item.key)
            images[item.key] = base64.b64encode(png).decode()
    write_text(directory.summary_path, report.to_text())
    environment = Environment(loader=PackageLoader("rppg.report", "."), autoescape=True)
    page = environment.get_template("page.html").render(
        name=name, notices=report.notices, sections=report.sections, images=images
    )
    write_text(directory.report_path, page)


def format_latex_table(item: ReportItem) -> str:
    """Return the item's table as a booktabs `tabular` environment."""
    cells = item.format_table()
    # pandas' Styler needs unique column labels, so the headings become the first row.
    rows = pd.DataFrame([cells.columns, *cells.to_numpy()], dtype=object)
    styler = rows.style.hide().hide(axis=1).format(escape="latex")
    alignment = "".join("r" if is_numeric else "l" for is_numeric in item.is_numeric_column)
    latex = str(styler.to_latex(column_format=alignment, hrules=True)).replace("\\midrule\n", "")
    return latex.replace("\\\\\n", "\\\\\n\\midrule\n", 1).translate(LATEX_REPLACEMENTS)


def _write_figure(figure: Figure, directory: Path, stem: str) -> bytes:
    """Write `figure` as PNG and PDF, and return the content of the PNG file."""
    contents = {}
    for extension, metadata in FIGURE_METADATA.items():
        # Rendered in memory, because Matplotlib's PDF writer masks the error of a full disk.
        figure.savefig(buffer := BytesIO(), format=extension, metadata=metadata)
        contents[extension] = buffer.getvalue()
        with write_atomically(directory / f"{stem}.{extension}") as temporary_path:
            temporary_path.write_bytes(contents[extension])
        figure.set_layout_engine("none")  # the next format reuses the layout
    return contents["png"]
