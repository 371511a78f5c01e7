"""Waveform models on simulated eye video: clips, training, evaluation and rescoring."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rppg.datamodules.datasets import ClipDataset
from rppg.simulate.dataset import Simulation
from tests.support.cohorts import load_cohort_and_model
from tests.support.commands import get_manifest_overrides
from tests.support.training import NO_REPORT_OVERRIDES, SMALL_WSFG_OVERRIDES

FRAME_COUNT = 990  # 33 s at 30 fps


@pytest.fixture(scope="module")
def eye_data(tmp_path_factory):
    root = tmp_path_factory.mktemp("eyes") / "egoppg"
    Simulation("egoppg", 3, 2, 33, size_px=64).write(root, workers=1)
    return ["dataset=egoppg", f"dataset.root={root}", "workers=1"]


@pytest.fixture(scope="module")
def job(create_cli, eye_data):
    return create_cli().run("train", *eye_data, *SMALL_WSFG_OVERRIDES)


@pytest.fixture(scope="module")
def evaluate(create_cli, job):
    checkpoint = f"checkpoint={job.directory / 'model.ckpt'}"
    return lambda *overrides: create_cli().run("evaluate", checkpoint, "report=false", *overrides)


@pytest.fixture(scope="module")
def face_evaluation(evaluate):
    return evaluate("show_faces=true")


@pytest.fixture(scope="module")
def egoppg_evaluation(evaluate):
    return evaluate("protocol=egoppg")


def rescore_job(cli, job, protocol, tmp_path):
    """Run rppg-report on a copy of `job` without its checkpoint."""
    ignore = shutil.ignore_patterns("model.ckpt")
    directory = shutil.copytree(job.directory, tmp_path / "job", ignore=ignore)
    return cli.run("report", f"runs={directory}", f"protocol={protocol}")


def test_every_window_has_an_estimate(job):
    assert job.windows.hr_bpm.notna().tolist() == [True] * 2 * 47


def test_metrics_include_the_learned_values(job):
    assert len(job.metrics["learned"]) == 4


@pytest.mark.parametrize("key", ["waveforms", "learned", "spatial_attention", "conditions"])
def test_report_has_the_item(job, key):
    assert f'id="{key}"' in (job.directory / "report.html").read_text()


def test_evaluation_reproduces_the_windows(job, face_evaluation):
    assert face_evaluation.windows.equals(job.windows)


def test_frame_is_saved_only_with_show_faces(job, face_evaluation):
    assert "frame" not in np.load(job.directory / "predictions" / "001-1-video.npz")
    assert "frame" in np.load(face_evaluation.directory / "predictions" / "001-1-video.npz")


def test_egoppg_protocol_joins_clips_into_60_s_windows(egoppg_evaluation):
    assert egoppg_evaluation.windows[["start_s", "end_s"]].to_numpy().tolist() == [[0, 60]]


@pytest.mark.parametrize("protocol", ["egoppg", "default"])
def test_rescoring_equals_direct_evaluation(cli, job, egoppg_evaluation, protocol, tmp_path):
    source, expected = (
        (job, egoppg_evaluation) if protocol == "egoppg" else (egoppg_evaluation, job)
    )
    report = rescore_job(cli, source, protocol, tmp_path)
    overall = pd.read_csv(report.directory / "tables" / "overall.csv", index_col="variant")
    # windows.csv stores seven digits of each heart rate.
    assert overall.mae_bpm["wsfg"] == pytest.approx(expected.metrics["mae_bpm"], abs=2e-4)


def test_xai_protocol_adds_the_clip_analyses(cli, job, tmp_path):
    names = {path.stem for path in rescore_job(cli, job, "xai", tmp_path).read_tables()}
    assert {"clips", "lag", "window_length", "self_agreement", "decomposition"} <= names


def test_rate_predictions_cannot_be_rescored(cli, manifest, tmp_path):
    overrides = [*get_manifest_overrides(manifest), *NO_REPORT_OVERRIDES]
    job = cli.run("evaluate", *overrides, output=tmp_path / "job")
    message = cli.run_expecting_error("report", f"runs={job.directory}", "protocol=toolbox")
    assert "protocol=toolbox rescores waveforms" in message


def test_same_seed_gives_equal_estimates_with_any_num_workers(create_cli, eye_data):
    overrides = [*eye_data, *SMALL_WSFG_OVERRIDES, *NO_REPORT_OVERRIDES]
    overrides += ["model=rhythmformer", "model.top_k=2", "trainer.limit_train_batches=3"]
    first, second = (
        create_cli().run("train", *overrides, f"num_workers={count}") for count in (0, 2)
    )
    assert first.windows.hr_bpm.notna().all()
    assert first.windows.equals(second.windows)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["model=cwt_cnn"], "shows no face"),
        (["model=wsfg", "model.channels=3"], "is greyscale"),
        (["model=wsfg", "augmentation=frequency_rescaling"], "this model reads video"),
        (["model=cwt_argmax", "protocol=toolbox"], "scores waveforms"),
    ],
)
def test_incompatible_config_is_rejected_before_decoding(
    cli, eye_data, tmp_path, overrides, expected
):
    cache_directory = tmp_path / "cache"
    assert expected in cli.run_expecting_error(
        "train", *eye_data, *overrides, f"cache={cache_directory}"
    )
    assert not cache_directory.exists()


def test_video_model_rejects_traces(cli, manifest):
    message = cli.run_expecting_error("train", *get_manifest_overrides(manifest), "model=wsfg")
    assert "this model reads video" in message


class TestClips:
    """The third clip, frames 64 to 95, of the second recording."""

    @pytest.fixture(scope="class", params=["standardised", "diff_standardised"])
    @classmethod
    def recording_and_model(cls, request, cache, eye_data):
        overrides = [*eye_data, *SMALL_WSFG_OVERRIDES, f"model.normalisation={request.param}"]
        cohort, model = load_cohort_and_model(cache, *overrides)
        return cohort.recordings[1], model

    @pytest.fixture
    def video(self, recording_and_model):
        recording, model = recording_and_model
        return model.input.get_inputs(recording)

    @pytest.fixture
    def batch(self, recording_and_model):
        recording, model = recording_and_model
        dataset = ClipDataset([recording], model.input)
        return dataset.collate_samples([dataset[2]])

    def test_clip_is_normalised_over_the_whole_recording(self, recording_and_model, video, batch):
        _, model = recording_and_model
        frames = video.read_frames(0, FRAME_COUNT).astype(float)
        frames = np.diff(frames, axis=0) if model.input.is_differenced else frames - frames.mean()
        expected = frames[64:96, ..., 0] / frames.std()
        np.testing.assert_allclose(model.represent(**batch["inputs"])[0, 0], expected, atol=1e-4)

    def test_frames_start_at_the_recording_offset(self, recording_and_model, video):
        source_frame = np.load(recording_and_model[0].source.media)[FRAME_COUNT + 64]
        assert video.read_frames(64, 1).mean() == pytest.approx(source_frame.mean(), abs=0.2)

    def test_target_is_a_slice_of_the_standardised_label(self, video, batch):
        assert video.label.std() == pytest.approx(1)
        assert np.array_equal(batch["targets"]["ppg"][0], video.label[64:96])


def test_other_frame_rate_is_resampled_by_time(cache, eye_data):
    cohort, model = load_cohort_and_model(cache, *eye_data, *SMALL_WSFG_OVERRIDES, "model.fps=15")
    video = model.input.get_inputs(cohort.recordings[0])
    assert video.source_positions.tolist() == list(range(0, FRAME_COUNT, 2))
    assert video.times_s[15] == 1
