"""The published protocols against the stored outputs of their reference implementations."""

import numpy as np
import pytest

from rppg.dsp.postprocess import compute_welch_psd, detrend_smoothness_prior
from rppg.evaluation.protocols import WaveformProtocol
from rppg.evaluation.waveforms import RecordingWaveforms
from rppg.files import read_yaml
from rppg.paths import CONF_DIR
from tests.support import golden

OUTPUTS = golden.load_outputs("postprocess")
COLUMNS = ["reference_bpm", "hr_bpm", "snr_db", "macc"]


def load_protocol(name, **changes):
    arguments = read_yaml(CONF_DIR / "protocol" / f"{name}.yaml")["published"]
    return WaveformProtocol(**arguments | changes)


def score_waveforms(protocol, prediction, label, fps, differenced=False):
    """Return (windows, COLUMNS)."""
    waveforms = RecordingWaveforms("s", "r", "", prediction, label, label, fps, 1, differenced)
    return protocol.score_recordings([waveforms])[COLUMNS].to_numpy()


def assert_matches_output(actual, key):
    expected = OUTPUTS[key]
    np.testing.assert_allclose(actual, expected, atol=1e-6 * np.abs(expected).max(), rtol=0)


def load_case(case):
    return OUTPUTS[f"{case}/pred"], OUTPUTS[f"{case}/label"], float(OUTPUTS[f"{case}/fs"])


@pytest.mark.parametrize("case", ["fs30_long", "fs30_clip", "fs50_long", "fs50_clip"])
class TestToolboxCases:
    def test_detrending_matches(self, case):
        prediction, _, _ = load_case(case)
        assert_matches_output(detrend_smoothness_prior(prediction), f"{case}/detrended_pred")

    def test_filtering_matches(self, case):
        prediction, _, fps = load_case(case)
        filtered = load_protocol("toolbox_narrow").filter_waveforms(prediction, fps)
        assert_matches_output(filtered, f"{case}/filtered_pred_narrow")

    def test_welch_spectrum_matches(self, case):
        (prediction, _, fps), protocol = load_case(case), load_protocol("toolbox_narrow")
        filtered = protocol.filter_waveforms(prediction, fps)
        _, psd = compute_welch_psd(filtered, fps, protocol.band_hz)
        assert_matches_output(psd, f"{case}/rhythmformer_psd_pred")

    @pytest.mark.parametrize(
        ("name", "changes", "key"),
        [
            ("toolbox", {}, "toolbox_wide_fft"),
            ("toolbox_narrow", {}, "toolbox_narrow_fft"),
            ("toolbox", {"estimator": "peaks"}, "toolbox_wide_peak"),
        ],
    )
    def test_toolbox_scores_match(self, case, name, changes, key):
        scores = score_waveforms(load_protocol(name, **changes), *load_case(case))
        assert_matches_output(scores[0], f"{case}/{key}")

    def test_toolbox_scores_of_differenced_waveforms_match(self, case):
        *waveforms, fps = load_case(case)
        differences = (np.r_[np.diff(waveform), 0] for waveform in waveforms)
        scores = score_waveforms(load_protocol("toolbox"), *differences, fps, differenced=True)
        assert_matches_output(scores[0], f"{case}/toolbox_wide_fft_diff")

    def test_rhythmformer_scores_match(self, case):
        scores = score_waveforms(load_protocol("rhythmformer"), *load_case(case))
        assert_matches_output(scores[0, :3], f"{case}/rhythmformer_welch")


@pytest.mark.parametrize(("estimator", "key"), [("peaks", "peak"), ("fft", "fft")])
def test_egoppg_scores_match(estimator, key):
    prediction, label = OUTPUTS["egoppg/pred"].ravel(), OUTPUTS["egoppg/label"].ravel()
    protocol = load_protocol("egoppg", estimator=estimator)
    scores = score_waveforms(protocol, prediction, label, 30, differenced=True)
    assert_matches_output(scores[:, :3], f"egoppg/{key}")
