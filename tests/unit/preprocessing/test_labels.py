"""References with a planted heart rate: each window has that rate, or is not scored."""

import numpy as np
import pytest

from rppg.datasets.recording import Labels
from rppg.dsp.sampling import Signal
from rppg.preprocessing.labels import WindowLabeller
from tests.support.layouts import make_pulse_function
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces

TIMES_S = np.arange(1800) / 30
NOISE = np.random.default_rng(0).normal(0, 0.02, len(TIMES_S))


def label_windows(ppg):
    labels = Labels(TIMES_S, Signal(TIMES_S, ppg + NOISE))
    return WindowLabeller("waveform", 0).label_windows(labels)


def count_wrong_windows(windows, expected_bpm):
    return ((windows.reference_bpm - expected_bpm).abs() > 3).sum()


def make_sinusoid(rate_bpm, phase=0.0):
    return np.sin(2 * np.pi * rate_bpm / 60 * TIMES_S + phase)


def make_beats(beats_s, dicrotic_amplitude=0.4, dicrotic_delay_s=0.3):
    """Return the sum of a systolic and a dicrotic wave of fixed shape for each beat."""
    lags_s = TIMES_S[:, None] - beats_s
    systolic = np.exp(-0.5 * (lags_s / np.where(lags_s < 0, 0.06, 0.12)) ** 2)
    dicrotic = np.exp(-0.5 * ((lags_s - dicrotic_delay_s) / 0.1) ** 2)
    return (systolic + dicrotic_amplitude * dicrotic).sum(axis=1)


@pytest.mark.parametrize(("hr_bpm", "harmonic_amplitude"), [(46, 1.2), (42, 0.4), (170, 0.2)])
def test_reference_is_the_fundamental(hr_bpm, harmonic_amplitude):
    arrays = make_traces(hr_bpm, 40)
    phase = 2 * np.pi * hr_bpm / 60 * arrays["time_s"]
    arrays["ppg"] = np.sin(phase) + harmonic_amplitude * np.sin(2 * phase - 0.8)
    rates_bpm = preprocess_traces(arrays).scored_rates_bpm
    assert len(rates_bpm) > 30
    assert np.abs(rates_bpm - hr_bpm).max() < 1


@pytest.mark.parametrize("fps", [15, 23.3, 25, 30, 50, 60])
def test_reference_does_not_depend_on_the_frame_rate(fps):
    windows = preprocess_traces(make_traces(84, fps=fps)).windows
    assert np.abs(windows.reference_bpm - 84).max() < 0.5


@pytest.mark.parametrize("value", [0.0, 120.0])
def test_constant_ppg_gives_no_reference(value):
    arrays = make_traces(75)
    arrays["ppg"][:] = value
    assert preprocess_traces(arrays).windows.reference_bpm.isna().all()


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_reference(seed):
    noise = np.random.default_rng(seed).normal(size=len(TIMES_S))
    assert label_windows(noise).reference_bpm.isna().all()


@pytest.mark.parametrize("depth", [2, 3.5])
@pytest.mark.parametrize("hr_bpm", [88, 104, 126, 150])
def test_a_breath_every_fourth_beat_does_not_halve_the_rate(hr_bpm, depth):
    breath_phase = (hr_bpm / 240 * TIMES_S + 0.2) % 1 - 0.5
    ppg = make_pulse_function(hr_bpm)(TIMES_S) - depth * np.exp(-0.5 * (breath_phase / 0.1) ** 2)
    assert count_wrong_windows(label_windows(ppg), hr_bpm) == 0


@pytest.mark.parametrize("amplitude", [0.3, 0.7, 1.5])
@pytest.mark.parametrize("hr_bpm", [88, 104, 126, 150])
def test_pedalling_at_half_the_heart_rate_does_not_halve_the_rate(hr_bpm, amplitude):
    ppg = make_pulse_function(hr_bpm)(TIMES_S) + amplitude * make_sinusoid(hr_bpm / 2, 1)
    assert count_wrong_windows(label_windows(ppg), hr_bpm) == 0


@pytest.mark.parametrize(("hr_bpm", "cadence_bpm"), [(130, 65), (100, 50.9)])
def test_pedalling_does_not_halve_a_fast_or_unlocked_sinusoid(hr_bpm, cadence_bpm):
    ppg = make_sinusoid(hr_bpm) + 0.7 * make_sinusoid(cadence_bpm, 1)
    assert count_wrong_windows(label_windows(ppg), hr_bpm) == 0


@pytest.mark.parametrize("intervals_s", [(0.55, 1.05), (0.7, 0.9), (0.55, 0.75)])
def test_alternating_intervals_do_not_halve_the_rate(intervals_s):
    windows = label_windows(make_beats(np.cumsum(intervals_s * 60) - 2))
    assert count_wrong_windows(windows, 60 / np.mean(intervals_s)) == 0


@pytest.mark.parametrize(
    "ppg",
    [
        *(
            make_sinusoid(46) + amplitude * make_sinusoid(92, phase)
            for amplitude in (0.8, 1.2, 2.5)
            for phase in (0, 1.6, 3.1, 4.7)
        ),
        *(make_beats(np.arange(-2, 50) * 60 / 46, 0.6, delay_s) for delay_s in (0.3, 0.4, 0.6)),
    ],
)
def test_slow_pulse_with_strong_harmonics_keeps_its_rate(ppg):
    windows = label_windows(ppg)
    assert windows.reference_bpm.notna().mean() > 0.9
    assert count_wrong_windows(windows, 46) == 0


@pytest.fixture(scope="module", params=range(3))
def irregular_rhythm(request):
    """The beat times and the labelled windows of a clean PPG with random intervals."""
    beats_s = np.cumsum(np.random.default_rng(request.param).uniform(0.6, 1.1, 100)) - 2
    return beats_s, label_windows(make_beats(beats_s))


def test_irregular_rhythm_is_not_an_artefact(irregular_rhythm):
    _, windows = irregular_rhythm
    assert "reference artefact" not in set(windows.unscored)


def test_irregular_rhythm_gets_its_mean_beat_rate(irregular_rhythm):
    beats_s, windows = irregular_rhythm
    assert windows.reference_bpm.notna().sum() > 40  # the other spectra have no single peak
    expected_bpm = [
        60 / np.diff(beats_s[(beats_s > start_s) & (beats_s < start_s + 10)]).mean()
        for start_s in windows.start_s
    ]
    # The tolerance covers a beat at the edge of a window, which may or may not be counted.
    assert (windows.reference_bpm - expected_bpm).abs().max() < 5


@pytest.mark.parametrize("amplitude", [4, 15])
@pytest.mark.parametrize("burst_bpm", [42, 55, 100, 140])
def test_only_the_windows_around_a_motion_burst_are_unscored(burst_bpm, amplitude):
    burst = amplitude * np.exp(-0.5 * ((TIMES_S - 30) / 2) ** 2) * make_sinusoid(burst_bpm)
    windows = label_windows(make_pulse_function(75)(TIMES_S) + burst)
    assert count_wrong_windows(windows, 75) == 0
    assert (windows.unscored[windows.start_s.between(21, 29)] == "reference artefact").all()
    assert (windows.unscored[~windows.start_s.between(13, 37)] == "").all()


@pytest.fixture
def oximeter_windows():
    """The windows of 30 s whose oximeter rate is 60 bpm plus 1 bpm per second, with a dropout."""
    arrays = make_traces(75, 30)
    rates_bpm = 60 + arrays["time_s"]
    rates_bpm[400:410] = 0
    return preprocess_traces(arrays, Signal(arrays["time_s"], rates_bpm), "oximeter").windows


def test_oximeter_reference_is_the_window_mean_without_zeros(oximeter_windows):
    expected_bpm = 65 + oximeter_windows.start_s - 1 / 60
    np.testing.assert_allclose(oximeter_windows.reference_bpm, expected_bpm, atol=1e-6)


def test_windows_in_the_margins_are_unscored(oximeter_windows):
    scored_starts_s = oximeter_windows.start_s[oximeter_windows.unscored == ""]
    assert (scored_starts_s.min(), scored_starts_s.max()) == (5, 15)
