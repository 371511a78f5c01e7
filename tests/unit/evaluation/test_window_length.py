import pytest

from rppg.evaluation.window_length import (
    compare_reference_estimators,
    decompose_reference_error,
    sweep_window_lengths,
)
from tests.support.evaluation import load_waveform_protocol, simulate_waveforms


@pytest.fixture(scope="module")
def protocol():
    return load_waveform_protocol("xai")


@pytest.fixture(scope="module")
def recordings():
    return [
        simulate_waveforms("a", hr_bpm=70, frame_count=9000),
        simulate_waveforms("b", hr_bpm=95, frame_count=9000),
    ]


def test_the_representation_error_increases_with_window_length(recordings, protocol):
    table = decompose_reference_error(recordings, protocol).set_index("window_s")
    assert len(table) == 12
    assert table.representation_bpm[61.44] > 2 * table.representation_bpm[5.12]


def test_a_constant_heart_rate_has_no_representation_error(protocol):
    table = decompose_reference_error([simulate_waveforms(hr_bpm=75, variation_bpm=0)], protocol)
    assert table.representation_bpm.max() < 0.1
    assert table.total_bpm.max() < 0.5


def test_the_reference_estimators_agree_on_a_clean_ppg(recordings, protocol):
    assert compare_reference_estimators(recordings, protocol)["median_bpm"] < 1


def test_the_sweep_scores_only_complete_windows(recordings, protocol):
    assert sweep_window_lengths(recordings, protocol).windows.tolist() == [70, 34, 16, 10, 4]
