"""Items for waveform models: the predicted BVP, learned branch weights and spatial attention."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rppg.dsp.filters import standardise
from rppg.report.comparison import Comparison, ExampleSeed
from rppg.report.items import ReportItem
from rppg.report.sections.examples import (
    MAX_PLOTTED_RECORDINGS,
    Arrays,
    select_median_recording,
    select_recordings,
)
from rppg.report.style import BLACK, COLOURS, GREY, add_legend, create_subplots
from rppg.report.terms import TIME_LABEL

EXCERPT_S = 10
EXAMPLE_RECORDING_COUNT = 4
IMU_OFFSET = -4.5  # the IMU magnitude is drawn below the standardised waveforms


def build_waveform_items(comparison: Comparison) -> Iterator[ReportItem]:
    example = comparison.get_example(comparison.analysed_variant)
    recordings = _read_examples(example, comparison.conditions, MAX_PLOTTED_RECORDINGS, "waveform")
    if not recordings:
        return
    figure, axes = create_subplots(len(recordings), max_columns=2, row_height_in=1.9)
    imu_scale = max(
        (np.nanpercentile(arrays["imu"], 99) for arrays in recordings.values() if "imu" in arrays),
        default=0,
    )
    for (recording, arrays), ax in zip(recordings.items(), axes, strict=True):
        _plot_excerpt(ax, arrays, imu_scale)
        ax.set(title=recording, xlabel=TIME_LABEL, yticks=[])
    add_legend(figure, axes[0])
    yield ReportItem(
        "waveforms",
        "Predicted BVP and reference PPG",
        f"The central {EXCERPT_S} s of example recordings, for {example.label}. Both signals are "
        "standardised.",
        figure=figure,
    )


def build_branch_weight_items(comparison: Comparison) -> Iterator[ReportItem]:
    """Yield the table of `get_learned_values`: WSFG's branch weights and residual scales."""
    tables = {}
    for variant in comparison.ranked_variants:
        layer_rows = [
            row | {"seed": job.seed or 0}
            for job in comparison.list_jobs(variant)
            for row in job.metrics["learned"]
        ]
        if layer_rows:
            seed_means = pd.DataFrame(layer_rows).groupby(["layer", "seed"]).mean()
            table = seed_means.groupby("layer").agg(["mean", "std"])
            names = [f"{name}_sd" if statistic == "std" else name for name, statistic in table]
            tables[variant] = table.set_axis(names, axis=1)
    if tables:
        yield ReportItem(
            "learned",
            "Branch weights and residual scales",
            "The weight of each branch and the residual scale, averaged over folds and then over "
            "seeds.",
            pd.concat(tables, names=["variant"]).dropna(axis=1, how="all").reset_index(),
        )


def build_attention_items(comparison: Comparison) -> Iterator[ReportItem]:
    """Yield the spatial attention maps of WSFG's default branch, which is its cardiac one."""
    example = comparison.get_example(comparison.analysed_variant)
    recordings = _read_examples(
        example, comparison.conditions, EXAMPLE_RECORDING_COUNT, "attention_1"
    )
    if not recordings:
        return
    first_arrays = next(iter(recordings.values()))
    layer_keys = sorted(key for key in first_arrays if key.startswith("attention_"))
    height, width = first_arrays["attention_1"].shape
    subplots = [(recording, key) for recording in recordings for key in layer_keys]
    figure, axes = create_subplots(len(subplots), len(layer_keys), 0.3 + 2.2 * height / width)
    for (recording, key), ax in zip(subplots, axes, strict=True):
        arrays, extent = recordings[recording], (0, width, 0, height)
        if "frame" in arrays:
            ax.imshow(arrays["frame"].mean(axis=2), "gray", extent=extent)
        weights = arrays[key]
        ax.imshow(weights, "viridis", extent=extent, alpha=0.55 if "frame" in arrays else 1)
        title = f"{recording}, layer {key[-1]}: {weights.min():.2f}–{weights.max():.2f}"
        ax.set_title(title, size=7)
        ax.set_axis_off()
    yield ReportItem(
        "spatial_attention",
        "Spatial attention",
        f"Attention weights of the cardiac branch of {example.label}, averaged over one clip. "
        "Each title gives the map's range, from blue (minimum) to yellow (maximum).",
        figure=figure,
    )


def _read_examples(
    example: ExampleSeed, conditions: list[str], max_count: int, required_key: str
) -> dict[str, Arrays]:
    """Return the prediction arrays of example recordings that have `required_key`, by recording.

    The examples are each condition's median recording or, with one condition, evenly spaced ranks.
    """
    rows = example.rows
    recordings = [
        select_median_recording(condition_rows)
        for condition in conditions[:max_count]
        if len(condition_rows := rows[rows.condition == condition])
    ]
    if len(recordings) < 2:
        recordings = select_recordings(rows, min(max_count, EXAMPLE_RECORDING_COUNT))
    return {
        recording: arrays
        for recording in recordings
        if required_key in (arrays := example.read_predictions(recording))
    }


def _plot_excerpt(ax: Axes, arrays: Arrays, imu_scale: float) -> None:
    """Plot the central `EXCERPT_S` of a recording. The IMU magnitude saturates at `imu_scale`."""
    in_excerpt = np.abs(arrays["time_s"] - arrays["time_s"][-1] / 2) <= EXCERPT_S / 2
    times_s = arrays["time_s"][in_excerpt]
    if "imu" in arrays and imu_scale > 0:
        imu = IMU_OFFSET + 2 * np.minimum(arrays["imu"][in_excerpt] / imu_scale, 1)
        ax.fill_between(
            times_s, IMU_OFFSET, imu, color=GREY, alpha=0.5, lw=0, label="IMU magnitude"
        )
    signals = [("label", "reference PPG", COLOURS[1]), ("waveform", "predicted BVP", BLACK)]
    for key, label, colour in signals:
        values = standardise(np.nan_to_num(arrays[key][in_excerpt]))
        ax.plot(times_s, values, color=colour, lw=1, label=label)
