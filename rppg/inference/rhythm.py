"""Detection of heart rate estimates that disagree with the beats in the estimated BVP."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from rppg.dsp.filters import apply_band_pass, standardise
from rppg.dsp.tones import ToneAnalyser
from rppg.inference.neighbourhood import Neighbourhood
from rppg.preprocessing.inputs.rgb_traces import RGB_TRACE_HZ

BELOW_BAND = "rate below the band"
IRREGULAR_RHYTHM = "irregular rhythm"
BEAT_COUNT_MISMATCH = "beat count disagrees"

BEAT_BAND_BPM = (30.0, 260.0)
EDGE_SAMPLE_COUNT = 10  # the filter distorts peaks this close to a window's ends
MIN_BEAT_COUNT = 5
# Noise has peaks of all sizes. Beats are counted only if no prominence, in standard deviations,
# lies in this range, and if the heights' 10–90 % range is at most this fraction of the median
# prominence.
AMBIGUOUS_PROMINENCE_RANGE, MAX_HEIGHT_SPREAD = (0.6, 1.0), 0.3
MIN_IRREGULARITY = 0.2  # RMSSD over the mean interval
# Noise also shifts the beats of a regular pulse, but leaves a single, narrow spectral peak.
MAX_IRREGULAR_CONFIDENCE = 0.93
MIN_BEAT_RATE_RATIO = 1.25  # between the counted and the estimated rate, in either direction
MIN_FUNDAMENTAL_RATIO, MIN_FUNDAMENTAL_SNR = 1.5, 8.0  # the ratio is to the harmonic's amplitude
# A check applies to a window if it holds in this fraction of the window's neighbourhood.
MIN_VOTE_FRACTION = 0.4


@dataclass(frozen=True)
class Rhythm:
    """The result of comparing each window's beats with its estimated rate.

    Attributes:
        rejections: a boolean column for each reason to reject the rate.
        error_bpm: (windows,) RMS difference from the counted rate where the rhythm is irregular,
            and 0 elsewhere. The spectral peak of an irregular rhythm is not its mean rate.
    """

    rejections: pd.DataFrame
    error_bpm: np.ndarray


def analyse_rhythm(
    estimates: pd.DataFrame,
    bvp_differences: np.ndarray | None,
    lowest_bpm: float,
    neighbourhood: Neighbourhood,
) -> Rhythm:
    """Compare each window's estimate with its BVP.

    Args:
        estimates: `hr_bpm` and `confidence` of each window; NaN where there are none.
        bvp_differences: (windows, 299) at 30 Hz. Without them, no window is rejected.
        lowest_bpm: the lower limit of the model's band.
        neighbourhood: the windows that vote on each window.
    """
    if bvp_differences is None:
        return Rhythm(pd.DataFrame(index=estimates.index), np.zeros(len(estimates)))
    rates_bpm, differences = estimates.hr_bpm.to_numpy(), np.nan_to_num(bvp_differences)

    is_harmonic = _is_harmonic_of_lower_rate(differences, rates_bpm, lowest_bpm)
    bvp_windows = apply_band_pass(differences.cumsum(axis=1), RGB_TRACE_HZ, BEAT_BAND_BPM, order=2)
    beats_bpm, irregularity = np.transpose([_count_beats(bvp) for bvp in bvp_windows])
    is_miscounted = np.abs(np.log(beats_bpm / rates_bpm)) > np.log(MIN_BEAT_RATE_RATIO)
    votes = np.column_stack([is_harmonic, is_miscounted, irregularity > MIN_IRREGULARITY])
    votes = np.where(np.isnan(rates_bpm)[:, None], np.nan, votes)
    is_harmonic, is_miscounted, is_irregular = (
        neighbourhood.compute_mean("rhythm", votes).T >= MIN_VOTE_FRACTION
    )
    total, count = neighbourhood.compute_sum("beat_error", np.square(beats_bpm - rates_bpm))
    error_bpm = np.where(is_irregular, np.sqrt(total / count.clip(1)), 0)

    rejections = pd.DataFrame(
        {
            BELOW_BAND: is_harmonic,
            IRREGULAR_RHYTHM: is_irregular & (estimates.confidence < MAX_IRREGULAR_CONFIDENCE),
            BEAT_COUNT_MISMATCH: is_miscounted,
        }
    )
    return Rhythm(rejections, error_bpm)


def _is_harmonic_of_lower_rate(
    differences: np.ndarray, rates_bpm: np.ndarray, lowest_bpm: float
) -> np.ndarray:
    """Return whether a half or a third of each rate is a stronger tone, below `lowest_bpm`."""
    harmonic, *fundamentals = (
        ToneAnalyser(rates_bpm / order, differences.shape[1], RGB_TRACE_HZ).measure_tone(
            differences[:, None]
        )
        for order in (1, 2, 3)
    )
    is_harmonic = np.zeros(len(differences), bool)
    for order, tone in enumerate(fundamentals, start=2):
        is_stronger = (
            np.abs(tone.amplitude) > MIN_FUNDAMENTAL_RATIO * np.abs(harmonic.amplitude)
        ) & (tone.peak_snr > MIN_FUNDAMENTAL_SNR)
        is_in_range = (rates_bpm / order >= 0.9 * BEAT_BAND_BPM[0]) & (
            rates_bpm / order < lowest_bpm + 1
        )
        is_harmonic |= is_stronger[:, 0] & is_in_range
    return is_harmonic


def _count_beats(bvp: np.ndarray) -> tuple[float, float]:
    """Return the mean beat rate in bpm and the intervals' irregularity; NaN if ambiguous."""
    bvp = standardise(bvp)
    indices, properties = find_peaks(bvp, prominence=AMBIGUOUS_PROMINENCE_RANGE[0])
    is_inner = (indices > EDGE_SAMPLE_COUNT) & (indices < len(bvp) - EDGE_SAMPLE_COUNT)
    indices, prominences = indices[is_inner], properties["prominences"][is_inner]
    if len(indices) < MIN_BEAT_COUNT or prominences.min() < AMBIGUOUS_PROMINENCE_RANGE[1]:
        return np.nan, np.nan
    low, high = np.quantile(bvp[indices], [0.1, 0.9])
    if high - low > MAX_HEIGHT_SPREAD * np.median(prominences):
        return np.nan, np.nan
    intervals_s = np.diff(indices) / RGB_TRACE_HZ
    rmssd_s = np.sqrt(np.square(np.diff(intervals_s)).mean())
    return 60 / intervals_s.mean(), rmssd_s / intervals_s.mean()
