"""Training and evaluating ridge, with tracking and abstention."""

import numpy as np
import pandas as pd
import pytest

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH
from rppg.commands.composition import compose_config, compose_job_config
from rppg.commands.evaluation_config import compose_evaluation_config
from rppg.commands.overrides import expand_sweep, parse_overrides, read_sweep_file
from rppg.config.schema import JobConfig
from rppg.inference.artefacts import FLICKER
from rppg.jobs.planning import drop_unused_keys
from rppg.report.variant_names import name_variants
from tests.support.commands import get_manifest_overrides
from tests.support.photographs import GREEN_FLICKER, render_frames, write_frames

BUNDLED_OVERRIDE = f"checkpoint={BUNDLED_CHECKPOINT_PATH}"


@pytest.fixture(scope="module")
def sweep(create_cli, manifest):
    overrides = ["model=ridge", "model.width=16", "trainer.max_epochs=6", "batch_size=8"]
    overrides += [*get_manifest_overrides(manifest), "diagnostics=false"]
    return create_cli().run("train", "-m", *overrides, "track=true,false")


@pytest.fixture(scope="module")
def jobs_by_track(sweep):
    return {job.config["track"]: job for job in sweep.jobs}


@pytest.mark.parametrize("variant", ["ridge tracked", "ridge untracked"])
def test_ridge_learns_planted_rates(sweep, variant):
    (path,) = sweep.directory.glob("reports/*/tables/overall.csv")
    assert pd.read_csv(path, index_col="variant").mae_bpm[variant] < 1


@pytest.mark.parametrize("track", [True, False])
def test_windows_state_whether_they_are_tracked(jobs_by_track, track):
    assert set(jobs_by_track[track].windows.tracked) == {track}


def test_tracked_job_also_stores_the_untracked_rates(jobs_by_track):
    expected_bpm = jobs_by_track[False].windows.hr_bpm
    np.testing.assert_allclose(jobs_by_track[True].windows.untracked_bpm, expected_bpm, atol=0.01)


def test_metrics_include_the_interval_coverage(jobs_by_track):
    assert 0 <= jobs_by_track[True].metrics["covered_share"] <= 1


def test_bundled_weights_are_evaluated_with_the_default_scoring():
    overrides = parse_overrides([BUNDLED_OVERRIDE, "dataset=ubfc"])
    config = compose_evaluation_config("evaluate", overrides)
    assert config.data.protocol == compose_job_config().data.protocol
    assert (config.scoring.track, config.scoring.abstain) == (True, False)


def test_ablation_variants_are_named_by_their_differences():
    configs = [
        drop_unused_keys(JobConfig.from_mapping(compose_config("train", overrides))).to_mapping()
        for arguments in read_sweep_file("ridge_parts")
        for overrides in expand_sweep(arguments)
    ]
    names = name_variants({str(index): config for index, config in enumerate(configs)})
    assert {"ridge tracked", "ridge untracked", "ridge untracked cells=False"} < {*names.values()}


def test_evaluation_rejects_flicker_in_cached_traces(cli, tmp_path):
    write_frames(tmp_path / "a.avi", render_frames(flicker_rgb=GREEN_FLICKER))
    times_s = np.arange(720) / 60
    reference = pd.DataFrame({"time_s": times_s, "ppg": np.sin(2 * np.pi * 70 / 60 * times_s)})
    reference.to_csv(tmp_path / "a.csv", index=False)
    (manifest := tmp_path / "manifest.csv").write_text("subject,video,reference\nann,a.avi,a.csv\n")
    overrides = [BUNDLED_OVERRIDE, *get_manifest_overrides(manifest), "protocol.margin_s=0"]
    windows = cli.run("evaluate", *overrides, "abstain=true", "diagnostics=false").windows
    assert windows.hr_bpm.isna().all()
    assert set(windows.reason) == {FLICKER}
