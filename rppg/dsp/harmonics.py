"""Deciding whether the lowest spectral line of a contact PPG is the heart rate.

A slow PPG with a strong dicrotic wave has lines at f and 2f. So has a PPG at 2f that is modulated
by breathing or pedalling at f. The higher harmonics and the relative phase of the two lines
distinguish the cases.
"""

import numpy as np
from scipy import signal

# The second harmonic can be stronger than the fundamental. Where the spectral peak was the true
# rate, the power at half that rate reached a quarter of the peak power in PURE, UBFC-rPPG and
# VicarPPG-2.
MIN_FUNDAMENTAL_POWER_RATIO = 0.3
# A much weaker line at half the peak rate counts as the fundamental if it persists in most of
# STEADY_WINDOW_COUNT windows (30 s), which noise does not.
MIN_STEADY_POWER_RATIO, STEADY_WINDOW_COUNT = 0.04, 41

LINE_MULTIPLES = (1, 1.5, 2, 3, 4)
LINE_HALF_WIDTH_BPM = 8.0
MIN_PHASE_LOCKING = 0.8
MIN_FILTER_GAIN = 0.2  # far above the band there is only noise, which must not be amplified
# Only at a low heart rate can a dicrotic wave make the second harmonic the strongest line.
BRADYCARDIA_BPM = (40.0, 58.0)
# The remaining limits are amplitude ratios of the lines at multiples of f, the lowest line.
STRONG_SECOND_RATIO = 0.9  # 2f over f; under 0.86 in 99 % of the windows of five PPG datasets
MIN_THIRD_RATIO = 0.1  # 3f over f; exceeded by real PPGs above BRADYCARDIA_BPM with a strong 2f
MAX_INTERHARMONIC_RATIO = 0.3  # 1.5f over f; above it, f is itself a harmonic, e.g. of breathing
MIN_FOURTH_RATIO = 0.1  # 4f over 2f; above it, the component at 2f has the shape of a pulse
NOISE_FLOOR_RATIO = 0.05  # 4f over f
WEAK_FUNDAMENTAL_RATIO = 0.4  # f over 2f, as when alternate beats differ in amplitude


def find_fundamentals_bpm(axis_bpm: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Return the peak rate (windows,) of each spectrum, or half of it if there is a line there too.

    Args:
        spectra: (windows, bins) power at `axis_bpm` (bins,), in order and 0.5 s apart.
    """
    peaks_bpm, peak_power = axis_bpm[spectra.argmax(axis=1), None], spectra.max(axis=1)
    half_rate_power = spectra.max(axis=1, where=np.abs(axis_bpm - peaks_bpm / 2) <= 1, initial=0)
    low_band_power = spectra.max(axis=1, where=axis_bpm < 0.75 * peaks_bpm, initial=0)
    has_weak_line = half_rate_power > MIN_STEADY_POWER_RATIO * peak_power
    has_weak_line &= half_rate_power == low_band_power
    min_steady_fraction = 0.75 * max(1, STEADY_WINDOW_COUNT / len(spectra))
    is_steady = _average_neighbours(has_weak_line) > min_steady_fraction
    is_harmonic = (half_rate_power > MIN_FUNDAMENTAL_POWER_RATIO * peak_power) | is_steady
    return peaks_bpm[:, 0] / np.where(is_harmonic, 2, 1)


def detect_subharmonics(
    windows: np.ndarray, fs_hz: float, rates_bpm: np.ndarray, sections: np.ndarray
) -> np.ndarray:
    """Return a mask (windows,) of where the heart rate may be twice `rates_bpm` (windows,).

    Args:
        windows: (windows, samples) of a band-passed PPG, in order and 0.5 s apart.
        sections: second-order sections of the filter, which was applied forwards and backwards.
    """
    tapered = windows * signal.windows.tukey(windows.shape[1], 0.5, sym=False)
    first, interharmonic, second, third, fourth = _measure_line_amplitudes(
        tapered, fs_hz, rates_bpm, sections
    )
    is_second_strong = second > STRONG_SECOND_RATIO * first
    # The harmonics of a pulse decay, so a line at 4f that exceeds 3f belongs to a pulse at 2f.
    has_fourth = fourth > np.maximum(MIN_FOURTH_RATIO * second, NOISE_FLOOR_RATIO * first)
    lacks_odd_lines = third < np.where(is_second_strong, 0.65, 0.5) * fourth
    is_second_a_pulse = has_fourth & (lacks_odd_lines | (first < WEAK_FUNDAMENTAL_RATIO * second))

    is_slow = (BRADYCARDIA_BPM[0] <= rates_bpm) & (rates_bpm <= BRADYCARDIA_BPM[1])
    is_shape_plausible = is_slow | ((third > MIN_THIRD_RATIO * first) & (second < first))
    is_periodic = interharmonic < MAX_INTERHARMONIC_RATIO * np.maximum(first, second / 2)
    locking = _compute_phase_locking(tapered, fs_hz, rates_bpm)
    is_confirmed = is_shape_plausible & is_periodic & (locking >= MIN_PHASE_LOCKING)
    return is_second_a_pulse | (is_second_strong & ~is_confirmed)


def _measure_line_amplitudes(
    tapered: np.ndarray, fs_hz: float, rates_bpm: np.ndarray, sections: np.ndarray
) -> list[np.ndarray]:
    """Return the amplitude (windows,) at each of LINE_MULTIPLES, corrected for the filter gain."""
    fft_length = 4 * tapered.shape[1]
    axis_hz = np.fft.rfftfreq(fft_length, 1 / fs_hz)
    power, amplitudes = np.abs(np.fft.rfft(tapered, fft_length)) ** 2, []
    for multiple in LINE_MULTIPLES:
        lines_bpm = multiple * rates_bpm
        is_near = np.abs(60 * axis_hz - lines_bpm[:, None]) <= LINE_HALF_WIDTH_BPM
        gain = np.abs(signal.freqz_sos(sections, lines_bpm / 60, fs=fs_hz)[1]) ** 2
        filtered_amplitude = np.sqrt(power.sum(axis=1, where=is_near))
        amplitudes.append(filtered_amplitude / np.maximum(gain, MIN_FILTER_GAIN))
    return amplitudes


def _compute_phase_locking(tapered: np.ndarray, fs_hz: float, rates_bpm: np.ndarray) -> np.ndarray:
    """Return the phase-locking value (windows,) of 2f to f over neighbouring windows."""
    carrier = np.exp(-2j * np.pi * np.outer(rates_bpm / 60, np.arange(tapered.shape[1]) / fs_hz))
    first, second = (tapered * carrier).sum(axis=1), (tapered * carrier**2).sum(axis=1)
    biphase = np.exp(1j * np.angle(first**2 * second.conj()))
    return np.abs(_average_neighbours(biphase))


def _average_neighbours(values: np.ndarray) -> np.ndarray:
    """Return the mean (n,) of the STEADY_WINDOW_COUNT entries nearest to each of `values` (n,)."""
    length = min(STEADY_WINDOW_COUNT, len(values))
    sums = np.cumsum(np.r_[0, values])
    starts = (np.arange(len(values)) - length // 2).clip(0, len(values) - length)
    return (sums[starts + length] - sums[starts]) / length
