"""Different recordings that share a pattern must not match."""

import numpy as np

from tests.support.fingerprints import compute_fingerprints, find_distinct_matches
from tests.support.traces import PULSE_RGB, SKIN_RGB, make_traces

TRACE_SHAPE = (900, 1, 3)


def make_noiseless_trace(hr_bpm):
    pulse = np.sin(2 * np.pi * hr_bpm / 60 * np.arange(TRACE_SHAPE[0]) / 30)[:, None, None]
    return SKIN_RGB * (1 - pulse * PULSE_RGB)


def assert_no_match(traces):
    assert not find_distinct_matches(compute_fingerprints(traces))


def test_shared_noise_is_no_match():
    noise = np.random.default_rng(0).normal(0, 0.04, TRACE_SHAPE)
    assert_no_match([make_noiseless_trace(hr_bpm) + noise for hr_bpm in (60, 61, 75, 120)])


def test_similar_heart_rate_is_no_match():
    assert_no_match([make_noiseless_trace(hr_bpm) for hr_bpm in (72, 72.5, 73, 74)])


def test_shared_keyframe_artefact_is_no_match():
    rng = np.random.default_rng(0)
    trace = make_noiseless_trace(72) + np.tile(rng.normal(size=(12, 1, 3)), (75, 1, 1))
    assert_no_match([trace + rng.normal(0, 0.04, TRACE_SHAPE) for _ in range(8)])


def test_shared_gap_is_no_match():
    traces = [make_traces(hr_bpm)["rgb"] for hr_bpm in (60, 70, 80, 90)]
    for rgb, value in zip(traces, (0, 0, np.nan, np.nan), strict=True):
        rgb[100:600] = value
    assert_no_match(traces)
