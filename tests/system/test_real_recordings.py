"""Accuracy on real videos and traces, by an independent scorer. These tests skip without them."""

import subprocess
import sys
from functools import cache
from typing import NamedTuple

import pytest

from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides

LABEL_PATTERNS = {"traces": "*.npz", "ubfc-video": "*/ground_truth.txt"}
METRICS_ONLY = ["diagnostics=false", "report=false"]


class Scores(NamedTuple):
    mae_bpm: float
    estimated_fraction: float
    interval_coverage: float


def score_independently(real, data_name, output):
    label_paths = sorted((real / data_name).glob(LABEL_PATTERNS[data_name]))
    paths = [path for label in label_paths for path in (label, output.directory / "windows.csv")]
    table = subprocess.check_output([sys.executable, real.parent / "tools" / "score.py", *paths])
    return Scores(*map(float, table.splitlines()[-1].split()[1:]))


@pytest.fixture(scope="module")
def video_overrides(real):
    return ["dataset=ubfc", f"dataset.root={real / 'ubfc-video'}", *METRICS_ONLY]


@pytest.fixture(scope="module")
def score_prediction(create_cli, real):
    @cache
    def score_prediction(data_name, *overrides):
        output = create_cli().run("predict", f"input={real / data_name}", "plot=false", *overrides)
        return score_independently(real, data_name, output)

    return score_prediction


@pytest.mark.parametrize(
    ("model", "expected_mae_bpm"), [("chrom_fft", 2.79), ("pos_fft", 1.60), ("cwt_argmax", 2.61)]
)
def test_baseline_on_traces_matches_an_independent_implementation(
    cli, real, model, expected_mae_bpm
):
    dataset = get_manifest_overrides(real / "traces")
    output = cli.run("evaluate", f"model={model}", *dataset, *METRICS_ONLY)
    mae_bpm = score_independently(real, "traces", output).mae_bpm
    assert mae_bpm == pytest.approx(expected_mae_bpm, rel=0.25)
    assert output.metrics["person_mae_bpm"] == pytest.approx(mae_bpm, abs=0.05)


@pytest.mark.parametrize(
    ("model", "expected_mae_bpm"), [("chrom_fft", 20.7), ("pos_fft", 22.6), ("cwt_argmax", 26.2)]
)
def test_baseline_on_video_matches_an_independent_implementation(
    cli, real, video_overrides, model, expected_mae_bpm
):
    output = cli.run("evaluate", f"model={model}", *video_overrides)
    mae_bpm = score_independently(real, "ubfc-video", output).mae_bpm
    assert mae_bpm == pytest.approx(expected_mae_bpm, rel=0.25)


def test_evaluation_reproduces_the_windows_of_training(cli, video_overrides, tmp_path):
    trained = cli.run("train", *video_overrides, *FAST_TRAINING_OVERRIDES, "train_stride_s=10")
    checkpoint = f"checkpoint={trained.directory / 'model.ckpt'}"
    evaluated = cli.run("evaluate", *video_overrides, checkpoint, output=tmp_path / "evaluated")
    assert len(trained.windows) > 50
    assert evaluated.windows.equals(trained.windows)


def test_rhythmformer_trains_on_video(cli, real, video_overrides):
    unused_subjects = sorted(path.name for path in (real / "ubfc-video").iterdir())[3:]
    metrics = cli.run(
        "train",
        "experiment=rhythmformer_small",
        "trainer.max_epochs=1",
        *video_overrides,
        f"dataset.exclude=[{','.join(unused_subjects)}]",
    ).metrics
    assert metrics["answered"] == 1
    assert metrics["windows"]["used"] > 30


@pytest.mark.parametrize("data_name", LABEL_PATTERNS)
def test_shipped_model_rarely_abstains(score_prediction, data_name):
    assert score_prediction(data_name).estimated_fraction >= 0.9


@pytest.mark.parametrize("overrides", [(), ("abstain=false",)])
@pytest.mark.parametrize("data_name", LABEL_PATTERNS)
def test_shipped_intervals_are_calibrated(score_prediction, data_name, overrides):
    assert 0.85 <= score_prediction(data_name, *overrides).interval_coverage <= 0.95


@pytest.mark.parametrize(("data_name", "max_mae_bpm"), [("traces", 0.8), ("ubfc-video", 0.7)])
def test_tracked_error_over_all_windows_meets_its_target(score_prediction, data_name, max_mae_bpm):
    scores = score_prediction(data_name, "abstain=false")
    assert scores.estimated_fraction == 1
    assert scores.mae_bpm <= max_mae_bpm


@pytest.mark.parametrize(("data_name", "max_mae_bpm"), [("traces", 1.6), ("ubfc-video", 1.58)])
def test_untracked_error_meets_its_target(score_prediction, data_name, max_mae_bpm):
    assert score_prediction(data_name, "abstain=false", "track=false").mae_bpm <= max_mae_bpm


def test_still_face_gives_the_rate_of_pos(cli, real):
    (hr_bpm,) = cli.run("predict", f"input={real / 'face.mp4'}", "plot=false").windows.hr_bpm
    assert hr_bpm == pytest.approx(53, abs=2)
