"""From RGB traces to BVP windows, checked through the heart rate that a spectral peak gives."""

import numpy as np
import pytest

from rppg.dsp.projections import PROJECTIONS
from rppg.inference.baseline import project_bvp
from rppg.models.fourier_peak import FourierPeak
from rppg.models.scalogram_peak import ScalogramPeak
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from tests.support.preprocessing import BAND_BPM, POS_MODEL, estimate_windows, preprocess_traces
from tests.support.traces import make_traces

GAP_START_S, GAP_RECORDING_S = 20, 45
GAP_KINDS = ["no face", "no frames", "black"]


def make_traces_with_gap(kind, gap_s):
    arrays = make_traces(75, GAP_RECORDING_S)
    is_gap = (arrays["time_s"] >= GAP_START_S) & (arrays["time_s"] < GAP_START_S + gap_s)
    if kind == "no frames":
        return {key: values[~is_gap] for key, values in arrays.items()}
    arrays["rgb"][is_gap] = np.nan if kind == "no face" else 0
    return arrays


@pytest.mark.parametrize("fps", [15, 23.3, 25, 30, 50, 60])
@pytest.mark.parametrize("projection", PROJECTIONS)
def test_heart_rate_does_not_depend_on_the_frame_rate(projection, fps):
    windows = estimate_windows(make_traces(84, fps=fps), FourierPeak(projection, BAND_BPM))
    assert np.abs(windows.hr_bpm - 84).max() < 0.7


def test_scalogram_peak_is_near_the_heart_rate():
    windows = estimate_windows(make_traces(84), ScalogramPeak("chrom", BAND_BPM, 12))
    assert np.abs(windows.hr_bpm - 84).max() < 2


def test_heart_rates_less_than_one_bpm_apart_are_resolved():
    slow_bpm, fast_bpm = (estimate_windows(make_traces(bpm)).hr_bpm.mean() for bpm in (71.6, 72.0))
    assert fast_bpm - slow_bpm == pytest.approx(0.4, abs=0.1)


def test_dropped_frames_do_not_change_the_heart_rate():
    times_s = np.r_[0, np.cumsum(np.random.default_rng(0).choice([1, 1, 1, 2, 3], 600) / 30)]
    assert np.abs(estimate_windows(make_traces(96, times_s=times_s)).hr_bpm - 96).max() < 0.7


@pytest.mark.parametrize("kind", GAP_KINDS)
@pytest.mark.parametrize("gap_s", [0.9, 5.0])
def test_only_windows_that_overlap_a_long_gap_have_no_estimate(gap_s, kind):
    windows = estimate_windows(make_traces_with_gap(kind, gap_s))
    overlaps_gap = (windows.end_s > GAP_START_S + 0.1) & (windows.start_s < GAP_START_S + gap_s)
    is_rejected = overlaps_gap & (gap_s > 1)
    assert (windows.hr_bpm.isna() == is_rejected).all()
    assert ((windows.reason == "no face or no frames") == is_rejected).all()
    assert np.abs(windows.hr_bpm - 75).max() < 1.5


@pytest.mark.parametrize("kind", GAP_KINDS)
@pytest.mark.parametrize(("gap_s", "expected_nan_s"), [(0.9, 0), (5.0, 5.0)])
def test_bvp_is_nan_only_in_a_long_gap(gap_s, expected_nan_s, kind):
    recording = preprocess_traces(make_traces_with_gap(kind, gap_s))
    bvp = project_bvp(POS_MODEL.input, recording, np.arange(GAP_RECORDING_S * 30) / 30)
    assert np.isnan(bvp).sum() / 30 == pytest.approx(expected_nan_s, abs=0.1)


@pytest.mark.parametrize("kind", GAP_KINDS)
@pytest.mark.parametrize("gap_s", [0.9, 5.0])
def test_face_fraction_counts_only_recorded_frames(gap_s, kind):
    expected = 1 if kind == "no frames" else 1 - gap_s / GAP_RECORDING_S
    recording = preprocess_traces(make_traces_with_gap(kind, gap_s))
    assert recording.face_fraction == pytest.approx(expected, abs=0.002)


def test_occluded_roi_is_ignored():
    arrays = make_traces(75)
    arrays["rgb"][:, 1] = np.nan
    assert np.abs(estimate_windows(arrays).hr_bpm.to_numpy() - 75).max() < 0.7


@pytest.mark.parametrize("intensity", [0.0, 120.0])
def test_constant_trace_gives_a_reason_instead_of_an_estimate(intensity):
    arrays = make_traces(75)
    arrays["rgb"][:] = intensity
    windows = estimate_windows(arrays)
    assert windows.hr_bpm.isna().all()
    assert (windows.reason != "").all()


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_only_green_accepts_greyscale_traces(projection):
    arrays = make_traces(75)
    arrays["rgb"][:] = arrays["rgb"][..., 1:2]
    message = BVPInputSpec(projection, BAND_BPM).find_incompatibility(preprocess_traces(arrays))
    if projection == "green":
        assert message is None
    else:
        assert f"model.projection={projection} requires colour" in message
