"""The colour projections, against the papers' equations, rPPG-Toolbox and planted pulses."""

from functools import cache

import numpy as np
import pytest
import torch
from scipy import signal

from rppg.dsp.projections import PROJECTIONS
from tests.support.commands import build_test_model
from tests.support.golden import GOLDEN_DIRECTORY
from tests.support.preprocessing import estimate_windows, preprocess_traces
from tests.support.traces import SKIN_RGB, make_traces

COLOUR_METHODS = ["ica", "lgi", "pbv", "omit"]
METHODS = ["green", *COLOUR_METHODS]


@cache
def get_fft_model(method):
    return build_test_model(f"model={method}_fft")


def load_golden_case(method, fs_hz):
    """Return an RGB trace, and the BVP that rPPG-Toolbox computes from it."""
    with np.load(GOLDEN_DIRECTORY / "postprocess.npz") as golden:
        return golden[f"rgb{fs_hz}/rgb"], golden[f"rgb{fs_hz}/{method}"]


def make_flickering_traces():
    """Return traces with a pulse at 72 bpm, under white light that flickers at 96–144 bpm."""
    arrays = make_traces(72)
    noise = np.random.default_rng(0).laplace(size=len(arrays["time_s"]))
    flicker = signal.filtfilt(*signal.butter(2, (1.6, 2.4), "band", fs=30), noise)
    arrays["rgb"] *= 1 + 0.01 * (flicker / flicker.std())[:, None, None]
    return arrays


@pytest.mark.parametrize(("method", "length"), [("chrom", 45), ("pos", 48)])
def test_projection_equals_a_loop_over_the_published_equations(method, length):
    rgb = make_traces(80, 8)["rgb"][:, 0]
    sums, counts = np.zeros(len(rgb)), np.zeros(len(rgb))
    for start in range(len(rgb) - length + 1):
        window = slice(start, start + length)
        r, g, b = (rgb[window] / rgb[window].mean(axis=0)).T
        if method == "chrom":
            x, y = 3 * r - 2 * g, 1.5 * r + g - 1.5 * b
            bvp = x - x.std() / y.std() * y
        else:
            x, y = g - b, g + b - 2 * r
            bvp = x + x.std() / y.std() * y
        sums[window] += bvp - bvp.mean()
        counts[window] += 1
    np.testing.assert_allclose(PROJECTIONS[method](rgb, 30), sums / counts, atol=1e-12)


@pytest.mark.parametrize("fs_hz", [30, 50])
@pytest.mark.parametrize("method", ["lgi", "omit", "pbv"])
def test_projection_equals_toolbox_output(method, fs_hz):
    rgb, expected = load_golden_case(method, fs_hz)
    actual = PROJECTIONS[method](rgb, fs_hz)
    scale = expected.std() / actual.std() if method == "pbv" else rgb[:, 1].mean()
    np.testing.assert_allclose(scale * actual, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("fs_hz", [30, 50])
@pytest.mark.parametrize("method", ["green", "ica"])
def test_projection_correlates_with_toolbox_output_within_the_band(method, fs_hz):
    rgb, expected = load_golden_case(method, fs_hz)
    coefficients = signal.butter(3, (0.7, 2.5), "band", fs=fs_hz)
    filtered = signal.filtfilt(*coefficients, [PROJECTIONS[method](rgb, fs_hz), expected])
    assert abs(np.corrcoef(filtered)[0, 1]) > 0.99


@pytest.mark.parametrize(("hr_bpm", "fps"), [(52, 15), (140, 15), (71, 23.3), (110, 35), (52, 60)])
@pytest.mark.parametrize("method", METHODS)
def test_projection_recovers_a_planted_heart_rate(method, hr_bpm, fps):
    windows = estimate_windows(make_traces(hr_bpm, fps=fps), get_fft_model(method))
    assert np.abs(windows.hr_bpm.to_numpy() - hr_bpm).max() < 1.5


def test_green_reports_the_rate_of_flickering_light():
    assert estimate_windows(make_flickering_traces(), get_fft_model("green")).hr_bpm.min() > 90


@pytest.mark.parametrize("method", COLOUR_METHODS)
def test_colour_method_ignores_flickering_light(method):
    windows = estimate_windows(make_flickering_traces(), get_fft_model(method))
    assert np.abs(windows.hr_bpm.to_numpy() - 72).max() < 1.5


@pytest.mark.parametrize("method", METHODS)
def test_bvp_is_relative_to_skin_brightness(method):
    rgb = make_traces(80)["rgb"][:, 0]
    bvp = PROJECTIONS[method](rgb, 30)
    np.testing.assert_allclose(PROJECTIONS[method](rgb / 255, 30), bvp, atol=1e-7)
    assert 1e-4 < bvp.std() < 0.01


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("intensity", [0.0, 120.0])
def test_constant_trace_gives_a_constant_bvp(method, intensity):
    with np.errstate(all="raise"):
        assert PROJECTIONS[method](np.full((300, 3), intensity), 30).std() < 1e-12


@pytest.mark.parametrize("method", COLOUR_METHODS)
def test_brightness_change_without_colour_change_gives_no_estimate(method):
    arrays = make_traces(75)
    illumination = 1 + 0.01 * arrays["ppg"][:, None, None]
    arrays["rgb"] = (illumination * SKIN_RGB).astype(np.float32).astype(float)
    windows = estimate_windows(arrays, get_fft_model(method))
    assert windows.hr_bpm.isna().all()
    assert (windows.reason == "flat signal").all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("red", [0.0, 255.0])
def test_saturated_channel_gives_the_true_rate_or_no_estimate(method, red):
    arrays = make_traces(75)
    arrays["rgb"][..., 0] = red
    windows = estimate_windows(arrays, get_fft_model(method))
    assert ((np.abs(windows.hr_bpm - 75) < 1.5) | (windows.reason == "flat signal")).all()


@pytest.mark.parametrize("method", METHODS)
def test_projection_gives_the_cwt_network_a_scalogram_with_the_planted_peak(method):
    model = build_test_model("model=cwt_cnn", f"model.projection={method}")
    bvp = model.input.build_inputs(preprocess_traces(make_traces(96, 10))).pulse
    scalogram = model.represent(torch.tensor(bvp))
    peak_bpm = np.linspace(45, 150, 300)[scalogram.mean(dim=(0, 1, 3)).argmax()]
    assert peak_bpm == pytest.approx(96, abs=3)
