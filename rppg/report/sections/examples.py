"""Qualitative results: figures of single recordings and windows.

A readout profile is a model's weight for each heart rate in one window; see `RateProfile`.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rppg.evaluation.metrics import compute_subject_mae
from rppg.preprocessing.timeline import WINDOW_S
from rppg.report.comparison import Comparison, ExampleSeed
from rppg.report.items import ReportItem
from rppg.report.style import (
    BLACK,
    COLOURS,
    GREY,
    MAX_MARKED_POINTS,
    add_legend,
    create_subplots,
    get_colour,
)
from rppg.report.terms import HEART_RATE_LABEL, TIME_LABEL

MAX_PLOTTED_RECORDINGS = 6
MAX_TIMELINE_VARIANTS = 3
PROFILE_WINDOW_COUNT = 4
RGB_COLOURS = ("#D62728", "#2CA02C", "#1F77B4")

type Arrays = Mapping[str, np.ndarray]


def build_example_items(comparison: Comparison) -> Iterator[ReportItem]:
    yield _build_timeline_item(comparison)
    example = comparison.get_example(comparison.analysed_variant)
    recording = select_median_recording(example.rows)
    if "example_scalogram" in (arrays := example.read_predictions(recording)):
        yield ReportItem(
            "stages",
            "Processing stages",
            f"The central window of recording {recording}, which has the median MAE for "
            f"{example.label}. The dashed line is the reference heart rate.",
            figure=_plot_stages(arrays, _get_example_reference(example, recording, arrays)),
        )
        subject = example.rows.subject[example.rows.recording == recording].iloc[0]
        yield from _build_scalogram_items(example, subject, comparison.conditions)
    yield from _build_profile_items(comparison)


def select_recordings(rows: pd.DataFrame, count: int) -> list[str]:
    """Return up to `count` recordings at evenly spaced ranks, from lowest to highest MAE."""
    ranked = rows.error_bpm.abs().groupby(rows.recording).mean().sort_values().index
    return list(ranked[_select_evenly_spaced_indices(len(ranked), count)])


def select_median_recording(rows: pd.DataFrame) -> str:
    """Return the name of the recording with the median MAE in `rows`, the scored windows."""
    recordings = select_recordings(rows, 3)
    return recordings[(len(recordings) - 1) // 2]


def plot_timelines(windows_by_label: Mapping[str, pd.DataFrame], recordings: list[str]) -> Figure:
    """Plot each table's estimates and the reference over time, in one subplot per recording.

    `windows_by_label` holds tables with the columns of windows.csv, by legend label.
    """
    figure, axes = create_subplots(len(recordings), max_columns=2, row_height_in=1.9)
    for recording, ax in zip(recordings, axes, strict=True):
        # In reverse, so that the first table is drawn on top and supplies the reference.
        for index, (label, table) in reversed(list(enumerate(windows_by_label.items()))):
            windows = table[table.recording == recording]
            centres_s = (windows.start_s + windows.end_s) / 2
            marker = "." if len(windows) <= MAX_MARKED_POINTS else ""
            colour = get_colour(index)
            ax.plot(centres_s, windows.hr_bpm, color=colour, lw=1, marker=marker, label=label)
        ax.plot(centres_s, windows.reference_bpm, color=BLACK, marker=marker, label="reference")
        ax.set(title=recording, xlabel=TIME_LABEL, ylabel=HEART_RATE_LABEL)
    add_legend(figure, axes[0])
    return figure


def _select_evenly_spaced_indices(length: int, count: int) -> np.ndarray:
    """Return up to `count` distinct, evenly spaced indices from 0 to `length` - 1."""
    return np.unique(np.linspace(0, length - 1, count).round().astype(int))


def _build_timeline_item(comparison: Comparison) -> ReportItem:
    examples = list(map(comparison.get_example, comparison.ranked_variants[:MAX_TIMELINE_VARIANTS]))
    return ReportItem(
        "timeline",
        "Estimated and reference heart rate over time",
        f"Recordings at evenly spaced ranks, from the lowest to the highest MAE for "
        f"{examples[0].label}.",
        figure=plot_timelines(
            {example.label: example.result.windows for example in examples},
            select_recordings(examples[0].rows, MAX_PLOTTED_RECORDINGS),
        ),
    )


def _get_example_reference(example: ExampleSeed, recording: str, arrays: Arrays) -> float:
    """Return the reference heart rate in bpm of the window that the `example_*` arrays show."""
    windows = example.result.windows
    is_example = (windows.recording == recording) & (windows.start_s == arrays["example_start_s"])
    return float(windows.reference_bpm[is_example].iloc[0])


def _plot_scalogram(
    ax: Axes, arrays: Arrays, reference_bpm: float, max_magnitude: float | None = None
) -> None:
    start_s, (low_bpm, high_bpm) = float(arrays["example_start_s"]), arrays["example_band_bpm"]
    ax.imshow(
        arrays["example_scalogram"],
        "magma",
        vmin=0,
        vmax=max_magnitude,
        origin="lower",
        extent=(start_s, start_s + WINDOW_S, low_bpm, high_bpm),
        aspect="auto",
    )
    ax.axhline(reference_bpm, color="cyan", ls="--", lw=1)
    ax.set(xlabel=TIME_LABEL, ylabel="Frequency (bpm)")


def _plot_stages(arrays: Arrays, reference_bpm: float) -> Figure:
    figure, axes = create_subplots(4 if "profile" in arrays else 3, max_columns=4)
    rgb, start_s = arrays["example_rgb"], arrays["example_start_s"]
    times_s = start_s + np.linspace(0, WINDOW_S, len(rgb), endpoint=False)
    for channel, colour in zip(rgb.T, RGB_COLOURS, strict=True):
        axes[0].plot(times_s, channel - channel.mean(), color=colour, lw=0.7)
    axes[0].set(title="Zero-mean RGB trace of one ROI", xlabel=TIME_LABEL)
    axes[1].plot(times_s, arrays["example_pulse"], color=BLACK, lw=0.8)
    axes[1].set(title="BVP (CHROM)", xlabel=TIME_LABEL)
    _plot_scalogram(axes[2], arrays, reference_bpm)
    axes[2].set_title("Scalogram")
    if "profile" in arrays:
        axes[3].plot(arrays["profile"][arrays["start_s"] == start_s][0], arrays["axis_bpm"])
        axes[3].axhline(reference_bpm, color=BLACK, ls="--", lw=1)
        axes[3].set_xlim(left=0)
        axes[3].locator_params(axis="x", nbins=3)
        axes[3].set(title="Readout profile", xlabel="Weight", ylim=arrays["axis_bpm"][[0, -1]])
    return figure


def _build_scalogram_items(
    example: ExampleSeed, subject: str, conditions: list[str]
) -> Iterator[ReportItem]:
    subject_rows = example.rows[example.rows.subject == subject]
    first_recordings = subject_rows.groupby("condition").recording.first()
    recordings = first_recordings.reindex(conditions).dropna()[:MAX_PLOTTED_RECORDINGS]
    condition_arrays = {
        condition: arrays
        for condition, recording in recordings.items()
        if "example_scalogram" in (arrays := example.read_predictions(recording))
    }
    if len(condition_arrays) < 2:
        return
    figure, axes = create_subplots(len(condition_arrays))
    max_magnitude = max(
        float(arrays["example_scalogram"].max()) for arrays in condition_arrays.values()
    )
    for (condition, arrays), ax in zip(condition_arrays.items(), axes, strict=True):
        reference_bpm = _get_example_reference(example, recordings[condition], arrays)
        _plot_scalogram(ax, arrays, reference_bpm, max_magnitude)
        ax.set_title(str(condition))
    yield ReportItem(
        "scalograms",
        "Scalograms by condition",
        f"Subject {subject}, on a common colour scale. The dashed line is the reference.",
        figure=figure,
    )


def _build_profile_items(comparison: Comparison) -> Iterator[ReportItem]:
    """Yield the readout profiles of the subject with the highest MAE, if a variant stores any."""
    for variant in [comparison.analysed_variant, *comparison.ranked_variants]:
        example = comparison.get_example(variant)
        subject = compute_subject_mae(example.rows).idxmax()
        rows = example.rows[example.rows.subject == subject].sort_values("reference_bpm")
        rows = rows.iloc[_select_evenly_spaced_indices(len(rows), PROFILE_WINDOW_COUNT)]
        if "profile" in example.read_predictions(rows.recording.iloc[0]):
            yield ReportItem(
                "readout_profiles",
                "Readout profiles",
                f"{example.label} on subject {subject}, who has the highest MAE. The windows "
                "range from the lowest to the highest reference heart rate.",
                figure=_plot_profiles(example, rows),
            )
            return


def _plot_profiles(example: ExampleSeed, rows: pd.DataFrame) -> Figure:
    """Plot the readout profile of each window in `rows`, which belong to one subject."""
    job = example.result.find_fold(rows.recording.iloc[0])
    figure, axes = create_subplots(len(rows), PROFILE_WINDOW_COUNT, row_height_in=2.2, sharey=True)
    for (_, window), ax in zip(rows.iterrows(), axes, strict=True):
        arrays = job.read_predictions(window.recording)
        if training_range_bpm := job.metrics["training_range_bpm"]:
            ax.axvspan(*training_range_bpm, color=GREY, alpha=0.2, lw=0, label="training range")
        profile = arrays["profile"][arrays["start_s"] == window.start_s][0]
        ax.plot(arrays["axis_bpm"], profile, label="profile")
        ax.axvline(window.reference_bpm, color=BLACK, lw=1, label="reference")
        ax.axvline(window.hr_bpm, color=COLOURS[1], ls="--", lw=1, label="estimate")
        ax.axvline(arrays["axis_bpm"][-1], color=GREY, ls=":", label="upper bound")
        title = f"Reference {window.reference_bpm:.1f}, estimate {window.hr_bpm:.1f}"
        ax.set_title(title, size=8)
        ax.set_xlabel(HEART_RATE_LABEL)
    axes[0].set_ylim(bottom=0)
    axes[0].set_ylabel("Weight")
    add_legend(figure, axes[0])
    return figure
