"""The Matplotlib style and layout helpers of all figures."""

import math
import warnings
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Based on the Okabe-Ito palette, which is safe for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195", "#8C6D31")
BLACK = "#222222"
GREY = "#999999"
FIGURE_WIDTH_IN = 9.5
MAX_PLOTTED_VARIANTS = 6
MAX_MARKED_POINTS = 14  # a time series with more points is drawn without markers
RC_PARAMS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "font.size": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
    "text.parse_math": False,  # subject and recording names may contain "$"
}


@contextmanager
def use_plot_style() -> Generator[None]:
    """Apply `RC_PARAMS`. A figure must be both created and saved inside this context."""
    with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def create_subplots(
    axes_count: int, max_columns: int = 3, row_height_in: float = 2.4, **subplot_options: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes in row-major order. `subplot_options` go to `subplots`."""
    column_count = min(max_columns, axes_count)
    row_count = math.ceil(axes_count / column_count)
    width_in = FIGURE_WIDTH_IN if axes_count > 1 else 0.7 * FIGURE_WIDTH_IN
    figure = Figure((width_in, row_count * row_height_in + 0.3), layout="constrained")
    axes = list(figure.subplots(row_count, column_count, squeeze=False, **subplot_options).flat)
    for unused_axes in axes[axes_count:]:
        unused_axes.remove()
    return figure, axes[:axes_count]


def get_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def add_legend(figure: Figure, ax: Axes) -> None:
    """Add the legend entries of `ax` below `figure`, in as many columns as fit."""
    handles, labels = ax.get_legend_handles_labels()
    line_characters = int(14 * figure.get_figwidth())
    entry_characters = max(map(len, labels), default=0) + 8  # with the handle and the spacing
    column_count = max(1, line_characters // entry_characters)
    figure.legend(handles, labels, loc="outside lower center", ncols=column_count)
