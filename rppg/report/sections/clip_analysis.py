"""The XAI paper's clip-level analyses, with one row per condition."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from rppg.dsp import postprocess
from rppg.dsp.filters import standardise
from rppg.evaluation import window_length
from rppg.evaluation.protocols import WaveformProtocol, average_protocol_metrics
from rppg.evaluation.waveforms import MAX_LAG_S, RecordingWaveforms, compute_null_gain
from rppg.report.comparison import Comparison
from rppg.report.items import ReportItem, ReportSection, collect_subsections
from rppg.report.revisions import append_revision
from rppg.report.style import BLACK, COLOURS, GREY, add_legend, create_subplots, get_colour
from rppg.report.terms import TIME_LABEL
from rppg.results.rescoring import read_saved_waveforms

# The axis label and the axis limits of each column whose density is plotted.
DENSITY_AXES = {
    "absolute_error_bpm": ("Absolute error (bpm)", (0, 60)),
    "waveform_r": ("Waveform r", (-1, 1)),
    "snr_db": ("SNR (dB)", (-30, 20)),
}
SNR_HALF_WIDTH_BPM = 60 * postprocess.SNR_HALF_WIDTH_HZ


@dataclass(frozen=True)
class ConditionClips:
    """The analysed variant's clips in one condition.

    Attributes:
        rows: one row per clip and seed, with `absolute_error_bpm`.
    """

    rows: pd.DataFrame
    recordings_by_seed: dict[int, list[RecordingWaveforms]]
    protocol: WaveformProtocol

    @property
    def first_seed_recordings(self) -> list[RecordingWaveforms]:
        """The recordings for analyses of the labels, which are the same for every seed."""
        return next(iter(self.recordings_by_seed.values()))

    def compute_recording_lags(self) -> pd.DataFrame:
        groups = self.rows.groupby(["subject", "recording", "seed"])
        return groups[["unshifted_waveform_r", "waveform_r", "lag_ms"]].mean().reset_index()

    def summarise_lags(self) -> dict[str, float]:
        lags = self.compute_recording_lags()
        null_gains = pd.Series(map(compute_null_gain, self.recordings_by_seed.values()))
        return {
            "median_lag_ms": lags.lag_ms.abs().median(),
            "gain_r": (lags.waveform_r - lags.unshifted_waveform_r).mean(),
            "null_gain_r": null_gains.mean(),
        }

    def sweep_window_lengths(self) -> pd.DataFrame:
        """Return the errors by window length, averaged over seeds."""
        table = pd.concat(
            window_length.sweep_window_lengths(recordings, self.protocol)
            for recordings in self.recordings_by_seed.values()
        )
        return table.groupby("clips").mean().reset_index() if len(table) else table

    def select_median_clip(self, column: str) -> tuple[pd.Series, RecordingWaveforms, int]:
        """Return the row with the median value of `column`, its recording and its first frame."""
        values = self.rows[column]
        row = self.rows.loc[values.sort_values().index[values.count() // 2]]
        recording = next(
            candidate
            for candidate in self.recordings_by_seed[row.seed]
            if candidate.recording == row.recording
        )
        return row, recording, round(row.start_s * recording.fps)

    def format_clip_label(self, condition: str, row: pd.Series) -> str:
        """Return `condition`, with the seed of `row` if there are several seeds."""
        return f"{condition}, seed {row.seed}" if len(self.recordings_by_seed) > 1 else condition


type Conditions = Mapping[str, ConditionClips]


def build_clip_section(comparisons: list[Comparison], suffix: str) -> ReportSection | None:
    """Return the section, with `suffix` appended to its item keys; None without clip-level rows."""
    comparisons = [
        comparison
        for comparison in comparisons
        if comparison.ranked_variants and comparison.is_clip_level
    ]
    if not comparisons:
        return None
    conditions = _group_by_condition(comparisons)
    variants = ", ".join(dict.fromkeys(comparison.analysed_variant for comparison in comparisons))
    subsections = {
        "Performance": _build_performance_items(conditions),
        "Window length": _build_window_length_items(conditions),
        "Clip examples and distributions": _build_figure_items(conditions),
    }
    return ReportSection(
        append_revision("Analyses of the XAI paper", comparisons[0].revision),
        [
            "Clip-level performance by condition",
            f"These results cover all seeds of {variants}. Conditions are not ranked.",
        ],
        collect_subsections(subsections, suffix=suffix),
    )


def _group_by_condition(comparisons: list[Comparison]) -> dict[str, ConditionClips]:
    conditions: dict[str, ConditionClips] = {}
    for comparison in comparisons:
        protocol = WaveformProtocol(**comparison.protocol.to_mapping()["published"])
        rows = comparison.rows[comparison.analysed_variant]
        rows = rows.assign(absolute_error_bpm=rows.error_bpm.abs())
        all_recordings = {
            result.seed or 0: [
                recording for job in result.folds for recording in read_saved_waveforms(job)
            ]
            for result in comparison.variants[comparison.analysed_variant]
        }
        for condition, condition_rows in rows.groupby("condition", sort=False):
            name, recording_names = str(condition) or "all", set(condition_rows.recording)
            if name in conditions:
                name += f" ({comparison.title})"
            recordings_by_seed = {
                seed: [entry for entry in recordings if entry.recording in recording_names]
                for seed, recordings in all_recordings.items()
            }
            conditions[name] = ConditionClips(condition_rows, recordings_by_seed, protocol)
    return conditions


def _build_table(conditions: Conditions, compute: Callable[[ConditionClips], Any]) -> pd.DataFrame:
    """Concatenate each condition's result of `compute`: a table, or a dict for a single row."""
    results = map(compute, conditions.values())
    tables = [pd.DataFrame([result]) if isinstance(result, dict) else result for result in results]
    return pd.concat(tables, keys=list(conditions), names=["condition"]).reset_index(0)


def _build_performance_items(conditions: Conditions) -> Iterator[ReportItem]:
    metrics = _build_table(conditions, lambda clips: average_protocol_metrics(clips.rows, "people"))
    yield ReportItem(
        "clips",
        "Performance by condition",
        "Subjects are weighted equally, and standard errors (SE) are over subjects. The waveform "
        "correlation r is computed at the fitted lag.",
        metrics.drop(columns=metrics.filter(regex="macc|unshifted").columns),
    )
    yield ReportItem(
        "lag",
        "Lag between predicted BVP and reference PPG",
        f"One lag is fitted per recording, within ±{MAX_LAG_S:g} s. The gain is the resulting "
        "increase in waveform r. The chance level is the gain when each prediction is paired with "
        "another subject's PPG.",
        _build_table(conditions, ConditionClips.summarise_lags),
        headings={
            "median_lag_ms": "Median absolute lag (ms)",
            "gain_r": "Gain in r",
            "null_gain_r": "Chance-level gain",
        },
    )
    yield ReportItem(
        "lags",
        "Lag by recording",
        "A positive lag means that the prediction is delayed relative to the reference.",
        _build_table(conditions, ConditionClips.compute_recording_lags),
        is_collapsed=True,
    )


def _build_window_length_items(conditions: Conditions) -> Iterator[ReportItem]:
    sweep = _build_table(conditions, ConditionClips.sweep_window_lengths)
    yield ReportItem(
        "window_length",
        "Error by window length",
        "Consecutive clips are concatenated and scored as one window.",
        sweep,
        is_collapsed=len(sweep) > 16,
    )
    yield ReportItem(
        "self_agreement",
        "Agreement between reference estimators",
        "The absolute difference between two heart rates of each clip's reference PPG: the "
        "spectral peak, and the rate of the median interbeat interval.",
        _build_table(
            conditions,
            lambda clips: window_length.compare_reference_estimators(
                clips.first_seed_recordings, clips.protocol
            ),
        ),
    )
    decomposition = _build_table(
        conditions,
        lambda clips: window_length.decompose_reference_error(
            clips.first_seed_recordings, clips.protocol
        ),
    )
    yield ReportItem(
        "decomposition",
        "Decomposition of the reference error",
        "The RMS difference between the spectral and the beat-to-beat heart rate of the reference "
        "PPG. The estimation error decreases with window length. The representation error "
        "increases, because the heart rate varies within a window.",
        decomposition,
        is_collapsed=len(decomposition) > 16,
    )


def _build_figure_items(conditions: Conditions) -> Iterator[ReportItem]:
    ranked = sorted(conditions, key=lambda name: conditions[name].rows.absolute_error_bpm.mean())
    extremes = {name: conditions[name] for name in (ranked[0], ranked[-1])}
    yield ReportItem(
        "median_waveforms",
        "Waveforms of median clips",
        "The clip with the median waveform r, aligned by the fitted lag, in the conditions with "
        "the lowest and the highest MAE.",
        figure=_plot_median_waveforms(extremes),
    )
    yield ReportItem(
        "median_spectra",
        "Spectra of median clips",
        "The clip with the median absolute error in the same conditions. The heart rate is the "
        "peak of the Welch spectrum. The SNR is the ratio of periodogram power inside and outside "
        "the shaded bands, which surround the reference heart rate and its second harmonic.",
        figure=_plot_median_spectra(extremes),
    )
    yield ReportItem(
        "densities",
        "Distributions of clip-level metrics",
        "Gaussian kernel density estimates with Silverman's bandwidth, over the clips of all "
        "seeds. The legend gives the number of clips.",
        figure=_plot_densities(conditions),
    )


def _plot_median_waveforms(conditions: Conditions) -> Figure:
    figure, axes = create_subplots(len(conditions), row_height_in=2)
    for (condition, clips), ax in zip(conditions.items(), axes, strict=True):
        row, recording, start_frame = clips.select_median_clip("waveform_r")
        frames = np.arange(start_frame, start_frame + recording.clip_frames)
        lag_frames = round(row.lag_ms / 1000 * recording.fps)
        shifted_frames = np.clip(frames + lag_frames, 0, len(recording.prediction) - 1)
        times_s = np.arange(recording.clip_frames) / recording.fps
        ppg, bvp = recording.label[frames], recording.prediction[shifted_frames]
        ax.plot(times_s, standardise(ppg), color=COLOURS[1], label="reference PPG")
        ax.plot(times_s, standardise(bvp), color=BLACK, label="predicted BVP")
        title = f"{clips.format_clip_label(condition, row)}: r = {row.waveform_r:.2f}"
        ax.set(title=title, xlabel=TIME_LABEL)
    axes[0].set_ylabel("Standardised amplitude")
    add_legend(figure, axes[0])
    return figure


def _plot_median_spectra(conditions: Conditions) -> Figure:
    figure, axes = create_subplots(len(conditions), row_height_in=2.2)
    for (condition, clips), ax in zip(conditions.items(), axes, strict=True):
        row, recording, start_frame = clips.select_median_clip("absolute_error_bpm")
        protocol, fps = clips.protocol, recording.fps
        clip = recording.split_signal(recording.prediction[start_frame:], recording.clip_frames)[0]
        bvp = protocol.filter_waveforms(clip, fps)
        frequencies_hz, power = postprocess.compute_welch_psd(
            bvp, fps, protocol.band_hz, protocol.n_fft
        )
        ax.plot(60 * frequencies_hz, power / power.max(), label="Welch")
        frequencies_hz, power = postprocess.compute_periodogram(bvp, fps)
        ax.plot(60 * frequencies_hz, power / power.max(), "o:", ms=3, label="periodogram")
        for centre_bpm in (row.reference_bpm, 2 * row.reference_bpm):
            limits_bpm = centre_bpm - SNR_HALF_WIDTH_BPM, centre_bpm + SNR_HALF_WIDTH_BPM
            ax.axvspan(*limits_bpm, color=GREY, alpha=0.25, lw=0)
        title = (
            f"{clips.format_clip_label(condition, row)}\nReference {row.reference_bpm:.1f} bpm, "
            f"estimate {row.hr_bpm:.1f} bpm, SNR {row.snr_db:.1f} dB"
        )
        ax.set(title=title, xlabel="Frequency (bpm)", xlim=np.multiply(60, protocol.band_hz))
    axes[0].set_ylabel("Normalised power")
    add_legend(figure, axes[0])
    return figure


def _plot_densities(conditions: Conditions) -> Figure:
    figure, axes = create_subplots(len(DENSITY_AXES))
    for (column, (axis_label, limits)), ax in zip(DENSITY_AXES.items(), axes, strict=True):
        points = np.linspace(*limits, 400)
        for index, (condition, clips) in enumerate(conditions.items()):
            if (values := clips.rows[column].dropna()).nunique() > 1:
                density = gaussian_kde(values, "silverman")(points)
                ax.plot(
                    points, density, color=get_colour(index), label=f"{condition} ({len(values)})"
                )
        ax.locator_params(axis="x", nbins=5)
        ax.set(xlabel=axis_label, xlim=limits, ylim=(0, None), yticks=[])
    axes[0].set_ylabel("Density")
    add_legend(figure, axes[1])
    return figure
