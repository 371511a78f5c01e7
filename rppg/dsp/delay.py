"""The delay between two pulse signals.

The cross-correlation of periodic signals peaks once per beat, so it is ambiguous. The heart rate
varies, however, so the phase difference of the two signals is constant only at the true delay.
"""

import numpy as np
from scipy.signal import hilbert

MAX_DELAY_S = 10.0
LOCKING_WINDOW_S = 30.0  # short enough that the drift between two clocks is negligible
PHASE_SAMPLE_HZ = 15.0


def compute_phase_locking_by_delay(
    first: np.ndarray, second: np.ndarray, fs_hz: float
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the phase-locking value of two signals for delays of up to ±MAX_DELAY_S.

    Args:
        first, second: (samples,) band-passed, NaN in gaps, and at least
            LOCKING_WINDOW_S + MAX_DELAY_S long.

    Returns:
        delays_s: (delays,), positive where `second` lags `first`.
        locking: (delays,) from 0 to 1.
    """
    stride = round(fs_hz / PHASE_SAMPLE_HZ)
    first_phasors, second_phasors = (
        (np.exp(1j * np.angle(hilbert(np.nan_to_num(values)))) * np.isfinite(values))[::stride]
        for values in (first, second)
    )
    window_length = round(LOCKING_WINDOW_S * fs_hz / stride)
    max_shift = round(MAX_DELAY_S * fs_hz / stride)
    shifts, locking = range(-max_shift, max_shift + 1), []
    for shift in shifts:
        lead, lag = max(0, -shift), max(0, shift)
        phase_differences = (
            first_phasors[lead : len(first_phasors) - lag]
            * second_phasors[lag : len(second_phasors) - lead].conj()
        )
        sums = np.cumsum(np.r_[0, phase_differences])
        locking.append(np.abs(sums[window_length:] - sums[:-window_length]).mean() / window_length)
    return np.array(shifts) * stride / fs_hz, np.array(locking)
