"""explain.py with video models, from training to the report."""

import numpy as np
import pandas as pd
import pytest

from rppg.video.encode import write_images
from tests.support.wandb_files import read_offline_runs

DATASET_OVERRIDES = [
    "dataset.n_subjects=3",
    "dataset.duration_s=10",
    "dataset.size_px=128",
    "workers=1",
]
TRAINING_OVERRIDES = ["model.width=4", "trainer.max_epochs=1", "report=false"]
CLIP_COUNT = 3
EXPLAIN_OVERRIDES = ["steps=2", f"max_clips={CLIP_COUNT}"]
MASKED_RECORDING = "001-1-video"


@pytest.fixture(scope="module")
def rhythmformer_output(create_cli):
    model = ["model=rhythmformer", "model.size_px=[64,64]", "model.clip_frames=96", "model.top_k=8"]
    job = create_cli().run("train", *DATASET_OVERRIDES, *model, *TRAINING_OVERRIDES)
    checkpoint = f"checkpoint={job.directory / 'model.ckpt'}"
    return create_cli().run("explain", checkpoint, *EXPLAIN_OVERRIDES, "logger=wandb")


@pytest.fixture(scope="module")
def rhythmformer_scores(rhythmformer_output):
    return pd.read_csv(rhythmformer_output.directory / "scores.csv")


def test_rhythmformer_defaults_to_the_attention_methods(rhythmformer_scores):
    expected = ["raw", "rollout", "flow", "beyond_intuition"] * CLIP_COUNT
    assert rhythmformer_scores.method.tolist() == expected


def test_scores_are_within_their_ranges(rhythmformer_scores):
    assert rhythmformer_scores.coverage.between(0, 1).all()
    assert rhythmformer_scores.saco.between(-1, 1).all()


def test_skin_is_segmented_by_facemesh(rhythmformer_scores):
    assert set(rhythmformer_scores.skin_source) == {"facemesh"}
    assert rhythmformer_scores.uniform_coverage.between(0.2, 0.6).all()


@pytest.mark.parametrize(
    "column", ["random_saco", "untrained_coverage", "waveform_r", "snr_db", "error_bpm"]
)
def test_every_row_has_a_value(rhythmformer_scores, column):
    assert rhythmformer_scores[column].notna().all()


def test_leakage_is_reported_for_multi_block_propagation_only(rhythmformer_scores):
    assert rhythmformer_scores.leak_1.notna().tolist() == [False, True, True, False] * CLIP_COUNT


def test_no_face_is_stored_by_default(rhythmformer_output):
    paths = list((rhythmformer_output.directory / "maps").glob("*.npz"))
    assert len(paths) == CLIP_COUNT
    assert not any("frame" in np.load(path) for path in paths)


def test_report_is_logged_to_wandb(rhythmformer_output):
    (run,) = read_offline_runs(rhythmformer_output.directory)
    figures = {"figures/maps_1", "figures/violins", "figures/relationships"}
    assert {*figures, "tables/refinement"} <= run.logged_keys


@pytest.fixture(scope="module")
def wsfg_output(create_cli, tmp_path_factory):
    """A sweep of two variants on three conditions, with a mask for one recording."""
    dataset = ["dataset.layout=egoppg", "dataset.n_conditions=3", *DATASET_OVERRIDES]
    model = [
        "model=wsfg",
        "model.size_px=[16,16]",
        "model.clip_frames=32",
        "model.transform=swt,dwt",
    ]
    sweep = create_cli().run("train", "-m", *dataset, *model, *TRAINING_OVERRIDES)
    mask, mask_directory = np.zeros((40, 40, 3), np.uint8), tmp_path_factory.mktemp("masks")
    mask[:10] = 255
    write_images([mask_directory / f"{MASKED_RECORDING}.png"], [mask])
    overrides = [f"runs={sweep.directory}", f"masks={mask_directory}", *EXPLAIN_OVERRIDES]
    return create_cli().run("explain", *overrides, "chance=false")


@pytest.fixture(scope="module")
def wsfg_scores(wsfg_output):
    return pd.read_csv(wsfg_output.directory / "scores.csv")


def test_sweep_has_a_group_per_variant_per_condition(wsfg_scores):
    assert wsfg_scores.group.nunique() == 6


def test_wsfg_adds_its_branches_to_the_default_methods(wsfg_scores):
    assert {"occlusion", "attenuation_attention"} < set(wsfg_scores.method)


def test_users_mask_defines_the_skin(wsfg_scores):
    assert set(wsfg_scores.uniform_coverage[wsfg_scores.recording == MASKED_RECORDING]) == {0.25}


def test_recording_without_a_mask_has_no_coverage(wsfg_scores):
    unmasked = wsfg_scores[wsfg_scores.recording != MASKED_RECORDING]
    assert unmasked.coverage.isna().all()
    assert unmasked.reason.str.contains("no skin").all()


def test_report_compares_the_variants_by_condition(cli, wsfg_output):
    report = cli.run("report", f"runs={wsfg_output.directory}")
    scenarios = pd.read_csv(report.directory / "tables" / "scenarios.csv")
    assert scenarios.variant.nunique() == 2
    assert scenarios.groups.max() == 3
