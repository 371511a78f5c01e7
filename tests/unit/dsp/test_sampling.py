import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline

from rppg.dsp.sampling import Signal
from tests.support.properties import DETERMINISTIC, INTERVALS_MS, SAMPLE_VALUES


@DETERMINISTIC
@given(SAMPLE_VALUES, INTERVALS_MS, st.sampled_from([15, 23.3, 60]))
def test_resampling_equals_scipy_linear_spline(values, intervals_ms, fs_hz):
    times_s, columns = np.cumsum(intervals_ms)[: len(values)] / 1000, np.outer(values, [1, -2])
    for samples in (columns, columns[:, 0]):
        actual = Signal(times_s, samples).resample(fs_hz)
        spline = make_interp_spline(times_s, samples, k=1)
        expected = spline(actual.times_s.clip(max=times_s[-1]))
        np.testing.assert_allclose(np.diff(actual.times_s), 1 / fs_hz)
        np.testing.assert_allclose(actual.values, expected, atol=1e-6)


@DETERMINISTIC
@given(st.sampled_from([15, 30, 60]), st.integers(1, 150), st.booleans())
def test_only_gaps_of_up_to_one_second_are_interpolated(fps, missing_count, is_gap_nan):
    times_s = np.arange(400) / fps
    ramp, is_missing = 3 * times_s, np.isin(np.arange(400), range(100, 100 + missing_count))
    if is_gap_nan:
        signal = Signal(times_s, np.where(is_missing, np.nan, ramp))
    else:
        signal = Signal(times_s[~is_missing], ramp[~is_missing])
    actual = signal.interpolate_short_gaps(times_s)
    np.testing.assert_allclose(actual[~is_missing], ramp[~is_missing])
    expected = ramp if missing_count <= fps else np.full(400, np.nan)
    np.testing.assert_allclose(actual[is_missing][1:], expected[is_missing][1:])
