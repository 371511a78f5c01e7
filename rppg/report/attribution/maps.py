"""Mean attribution maps: over the image for a video model, or by ROI and frequency otherwise.

A map is shown with the outline of the mean skin mask. A face appears only if a frame was stored.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rppg.report.items import ReportItem
from rppg.report.style import add_legend, create_subplots
from rppg.results.attribution import AttributionResult
from rppg.video import CELLS_PER_SIDE

ROI_NAMES = ("forehead", "right cheek", "left cheek")
MAX_PLOTTED_ROIS = 6

type Arrays = Mapping[str, np.ndarray]


def build_map_items(
    clips: pd.DataFrame, results_by_id: Mapping[str, AttributionResult]
) -> Iterator[ReportItem]:
    """Yield one figure per group. `clips` has one row of scores per clip."""
    for number, (group, rows) in enumerate(clips.groupby("group", sort=False), start=1):
        clip_keys = rows[["explanation", "recording", "clip"]].to_numpy()
        means = _average_arrays(
            results_by_id[result_id].read_arrays(recording, clip_index)
            for result_id, recording, clip_index in clip_keys
        )
        if not any(map(_is_map_key, means)):
            continue
        model = results_by_id[rows.explanation.iloc[0]].spec.model.architecture.arguments
        if "size_px" in model:
            caption = (
                "Each clip's map is min-max normalised before averaging; yellow is high. The "
                "white line is the boundary of the mean skin mask."
            )
            figure = _plot_image_maps(means, model["size_px"])
        else:
            caption = "Attribution by ROI and frequency. Titles give each ROI's part of the total."
            figure = _plot_spectral_maps(means, model["band_bpm"], rows.reference_bpm)
        yield ReportItem(
            f"maps_{number}", f"Mean attribution maps: {group}", caption, figure=figure
        )


def _is_map_key(key: str) -> bool:
    """Return whether `key` has the form `<method>/<map name>`."""
    return "/" in key


def _format_map_title(key: str) -> str:
    """Return "raw, pre-attention (stage 1)" for `raw/pre_1`, or the method for `<method>/map`."""
    title = re.sub(r"/(pre|refined)_(\d+)$", r"/\1 (stage \2)", key.removesuffix("/map"))
    return title.replace("/pre ", "/pre-attention ").replace("/", ", ").replace("_", " ")


def _average_arrays(clip_arrays: Iterable[Arrays]) -> dict[str, np.ndarray]:
    """Average the min-max normalised maps and the `skin` masks, and keep the first `frame`."""
    stacks: dict[str, list[np.ndarray]] = {}
    for arrays in clip_arrays:
        for key, array in arrays.items():
            if _is_map_key(key) and np.ptp(array) > 0:
                stacks.setdefault(key, []).append((array - array.min()) / np.ptp(array))
            elif key == "skin" or (key == "frame" and key not in stacks):
                stacks.setdefault(key, []).append(array)
    means = {}
    for key, stack in stacks.items():
        # Recordings may differ in their number of ROIs. Only the most common shape is averaged.
        shape = pd.Series([array.shape for array in stack]).mode()[0]
        means[key] = np.mean([array for array in stack if array.shape == shape], axis=0)
    return means


def _plot_image_maps(means: Arrays, size_px: list[int]) -> Figure:
    """Plot each map over an image of `size_px` (height, width)."""
    keys, (height_px, width_px) = list(filter(_is_map_key, means)), size_px
    max_columns = 6 if len(keys) > 4 else 4
    subplot_width_in = 9 / min(max_columns, max(len(keys), 3))
    row_height_in = 0.45 + subplot_width_in * height_px / width_px
    figure, axes = create_subplots(len(keys), max_columns, row_height_in)
    for key, ax in zip(keys, axes, strict=True):
        _plot_image_map(ax, means, key, height_px, width_px)
        ax.set_title(_format_map_title(key).replace(", ", "\n"), size=7.5)
    return figure


def _plot_image_map(ax: Axes, means: Arrays, key: str, height_px: int, width_px: int) -> None:
    extent = (0, width_px, height_px, 0)
    if "frame" in means:
        ax.imshow(means["frame"].squeeze() / 255, "gray", extent=extent)
    alpha = 0.55 if "frame" in means else 1
    ax.imshow(means[key], "viridis", extent=extent, interpolation="bicubic", alpha=alpha)
    if "skin" in means and means["skin"].min() < 0.5 < means["skin"].max():
        x, y = np.arange(width_px) + 0.5, np.arange(height_px) + 0.5
        ax.contour(x, y, means["skin"], [0.5], colors="white", linewidths=0.9)
    ax.set_axis_off()


def _plot_spectral_maps(maps: Arrays, band_bpm: list[float], references_bpm: pd.Series) -> Figure:
    """Plot a rate model's `maps`, each (n_rois, n_bins) with bins evenly spaced over `band_bpm`."""
    grid_maps = {key: values for key, values in maps.items() if len(values) == CELLS_PER_SIDE**2}
    figure, axes = create_subplots(len(maps) + len(grid_maps), max_columns=2)
    for (key, values), ax in zip(maps.items(), axes[: len(maps)], strict=True):
        edges_bpm = np.linspace(band_bpm[0], band_bpm[1], values.shape[1] + 1)
        ax.axvspan(references_bpm.min(), references_bpm.max(), color="0.9", label="reference range")
        spectra = _label_spectra(values)
        for label, spectrum in spectra.items():
            ax.plot((edges_bpm[1:] + edges_bpm[:-1]) / 2, spectrum, label=label)
        title = _format_map_title(key)
        if len(spectra) > 1:
            title += ": " + ", ".join(f"{row.sum() / values.sum():.0%}" for row in spectra.values())
        ax.set(title=title, xlabel="Frequency (bpm)", ylabel="Attribution", ylim=(0, None))
    for (key, values), ax in zip(grid_maps.items(), axes[len(maps) :], strict=True):
        ax.imshow(values.sum(axis=1).reshape(CELLS_PER_SIDE, -1), "viridis", aspect=1.2)
        title = f"{_format_map_title(key)}: by ROI, forehead at the top"
        ax.set(title=title, xticks=[], yticks=[])
    add_legend(figure, axes[0])
    return figure


def _label_spectra(values: np.ndarray) -> dict[str, np.ndarray]:
    """Return the rows of `values` (n_rois, n_bins) by legend label; their mean for many ROIs."""
    if len(values) == len(ROI_NAMES):
        return dict(zip(ROI_NAMES, values, strict=True))
    if len(values) > MAX_PLOTTED_ROIS:
        return {"mean over ROIs": values.mean(axis=0)}
    return {f"ROI {number}": row for number, row in enumerate(values, start=1)}
