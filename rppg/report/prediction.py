"""The figure that rppg-predict writes for one recording."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rppg.dsp.sampling import Signal
from rppg.files import write_atomically
from rppg.report.style import (
    BLACK,
    COLOURS,
    GREY,
    MAX_MARKED_POINTS,
    create_subplots,
    use_plot_style,
)
from rppg.report.terms import HEART_RATE_LABEL, TIME_LABEL

EXCERPT_S = 15


def plot_prediction(path: Path, title: str, windows: pd.DataFrame, bvp: Signal | None) -> None:
    """Save a plot of the heart rate in `windows` over time, above an excerpt of `bvp` if any."""
    if bvp is not None and not np.isfinite(bvp.values).any():
        bvp = None
    with use_plot_style(), write_atomically(path) as temporary_path:
        figure, axes = create_subplots(1 if bvp is None else 2, max_columns=1)
        _plot_heart_rate(axes[0], title, windows)
        if bvp is not None:
            _plot_bvp_excerpt(axes[1], windows, bvp)
        figure.savefig(temporary_path)


def _plot_heart_rate(ax: Axes, title: str, windows: pd.DataFrame) -> None:
    centres_s = (windows.start_s + windows.end_s) / 2
    has_markers = len(windows) <= MAX_MARKED_POINTS
    if windows.low_bpm.notna().any():
        plot_interval = ax.vlines if has_markers else ax.fill_between
        label = "90 % prediction interval"
        plot_interval(centres_s, windows.low_bpm, windows.high_bpm, alpha=0.3, label=label)
    ax.plot(
        centres_s,
        windows.hr_bpm,
        color=COLOURS[0],
        marker="." if has_markers else "",
        label="tracked estimate" if windows.tracked.any() else "estimate",
    )
    if (is_missing := windows.hr_bpm.isna()).any():
        ax.scatter(
            centres_s[is_missing],
            [0.04] * is_missing.sum(),  # as a fraction of the axes' height
            transform=ax.get_xaxis_transform(),
            color=GREY,
            marker="|",
            label="no estimate",
        )
    rates_bpm = windows.hr_bpm.dropna()
    limits_bpm = (rates_bpm.min() - 8, rates_bpm.max() + 8) if len(rates_bpm) else (40, 200)
    ax.set(title=title, xlabel=TIME_LABEL, ylabel=HEART_RATE_LABEL, ylim=limits_bpm)
    ax.set_xlim(0, windows.end_s.max() if len(windows) else 10)
    ax.legend(ncols=3, loc="upper right")


def _plot_bvp_excerpt(ax: Axes, windows: pd.DataFrame, bvp: Signal) -> None:
    window = windows.loc[windows.confidence.fillna(0).where(windows.hr_bpm.notna()).idxmax()]
    in_excerpt = np.abs(bvp.times_s - (window.start_s + window.end_s) / 2) <= EXCERPT_S / 2
    ax.plot(bvp.times_s[in_excerpt], bvp.values[in_excerpt], color=BLACK, lw=0.9)
    ax.set(title="BVP around the window with the highest confidence", xlabel=TIME_LABEL, yticks=[])
