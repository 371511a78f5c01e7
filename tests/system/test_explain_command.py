"""explain.py with rate models."""

import errno
import os

import numpy as np
import pandas as pd
import pytest

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH
from rppg.explain.scoring import ClipScorer
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides


def read_scores(output):
    return pd.read_csv(output.directory / "scores.csv")


@pytest.fixture(scope="module")
def cwt_checkpoint(create_cli, manifest):
    overrides = [*get_manifest_overrides(manifest), *FAST_TRAINING_OVERRIDES, "protocol.margin_s=0"]
    job = create_cli().run("train", *overrides, "diagnostics=false", "report=false")
    return job.directory / "model.ckpt"


@pytest.fixture(scope="module")
def cwt_output(create_cli, cwt_checkpoint):
    return create_cli().run("explain", f"checkpoint={cwt_checkpoint}", "steps=4", "chance=false")


@pytest.fixture(scope="module")
def ridge_overrides(manifest):
    checkpoint = f"checkpoint={BUNDLED_CHECKPOINT_PATH}"
    return [checkpoint, *get_manifest_overrides(manifest), "max_clips=2", "report=false"]


def test_scalogram_has_no_skin_coverage(cwt_output):
    scores = read_scores(cwt_output)
    assert scores.coverage.isna().all()
    assert set(scores.reason) == {"the model reads no picture"}


def test_scalogram_has_a_saco(cwt_output):
    assert read_scores(cwt_output).saco.notna().all()


def test_scalogram_attribution_concentrates_at_the_heart_rate(cwt_output):
    scores = read_scores(cwt_output)
    assert scores.cardiac_share.mean() > scores.uniform_cardiac_share.mean()


@pytest.mark.parametrize(
    ("method", "expected"), [("integrated_gradients", (3, 300)), ("occlusion", (3, 30))]
)
def test_scalogram_map_has_a_row_per_roi(cwt_output, method, expected):
    with np.load(cwt_output.directory / "maps" / "r0-0000.npz") as maps:
        assert maps[f"{method}/map"].shape == expected


def test_attention_method_needs_rhythmformer(cli, cwt_checkpoint):
    overrides = [f"checkpoint={cwt_checkpoint}", "methods=[rollout]"]
    assert "needs RhythmFormer's attention" in cli.run_expecting_error("explain", *overrides)


def test_training_output_is_not_overwritten(cli, cwt_checkpoint):
    override, directory = f"checkpoint={cwt_checkpoint}", cwt_checkpoint.parent
    assert "results of another" in cli.run_expecting_error("explain", override, output=directory)


def test_ridge_occlusion_concentrates_at_the_heart_rate(cli, ridge_overrides):
    scores = read_scores(
        cli.run("explain", *ridge_overrides, "methods=[occlusion]", "chance=false")
    )
    assert len(scores) == 2
    assert (scores.cardiac_share > 3 * scores.uniform_cardiac_share).all()


def test_failed_run_resumes_at_the_failed_clip(cli, ridge_overrides, tmp_path, monkeypatch):
    overrides = [*ridge_overrides, "methods=[integrated_gradients]", "steps=2"]
    expected = read_scores(cli.run("explain", *overrides, output=tmp_path / "uninterrupted"))
    score_clip, call_count = ClipScorer.__call__, 0

    def fail_on_second_call(*arguments, **options):
        nonlocal call_count
        call_count += 1
        if call_count == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return score_clip(*arguments, **options)

    monkeypatch.setattr(ClipScorer, "__call__", fail_on_second_call)
    cli.run_expecting_error("explain", *overrides)
    actual = read_scores(cli.run("explain", *overrides))
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert call_count == 3
