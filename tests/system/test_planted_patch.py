"""Beyond Intuition locates a pulse that is planted in one cheek."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.explain.clips import create_recording_clips
from rppg.explain.methods import Attribution
from rppg.explain.scoring import compute_attribution_saco
from rppg.inference.estimator import create_estimator
from rppg.jobs.cohorts import load_cohorts
from rppg.preprocessing.cache import Cache
from rppg.video.encode import write_images

# A stronger pulse with shorter clips trains faster, but the impact ratio then varies with rounding.
TRAINING_OVERRIDES = ["experiment=planted_patch", "report=false"]
CLIP_COUNT, GROUP_COUNT = 12, 8


@pytest.fixture(scope="module")
def checkpoint_path(create_cli):
    return create_cli().run("train", *TRAINING_OVERRIDES).directory / "model.ckpt"


@pytest.fixture(scope="module")
def clips_by_recording(checkpoint_path, cache):
    checkpoint = Checkpoint.load(checkpoint_path)
    estimator = create_estimator(checkpoint.build_model())
    cohort, _ = load_cohorts(checkpoint.spec, Cache(cache, 1))
    return {
        recording.name: create_recording_clips(estimator, recording)
        for recording in cohort.select_subjects(checkpoint.spec.subjects.test)
    }


def locate_patch(video):
    """Return the mask of the pixels whose green channel follows the label. No model is used."""
    green = video.read_frames(0, len(video.label))[..., 1].astype(np.float32)
    covariance = -np.tensordot(np.diff(video.label), np.diff(green, axis=0), 1)
    smoothed = ndimage.median_filter(covariance, 9)
    return smoothed > smoothed.max() / 2


@pytest.fixture(scope="module")
def output_directory(create_cli, checkpoint_path, clips_by_recording, tmp_path_factory):
    mask_directory = tmp_path_factory.mktemp("masks")
    for name, clips in clips_by_recording.items():
        mask = locate_patch(clips.estimator.input_spec.get_inputs(clips.recording))
        write_images(
            [mask_directory / f"{name}.png"], [255 * np.dstack([mask] * 3).astype(np.uint8)]
        )
    overrides = [f"checkpoint={checkpoint_path}", f"masks={mask_directory}", "report=false"]
    overrides += [
        "methods=[beyond_intuition]",
        f"max_clips={CLIP_COUNT}",
        "chance=false",
    ]
    return create_cli().run("explain", *overrides).directory


@pytest.fixture(scope="module")
def scores(output_directory):
    table = pd.read_csv(output_directory / "scores.csv")
    assert len(table) == CLIP_COUNT
    return table


@pytest.fixture(scope="module")
def explained_clips(scores, output_directory, clips_by_recording):
    """The attribution input and the salience map of each row of `scores`."""
    pairs = []
    for name, index in zip(scores.recording, scores["clip"], strict=True):
        with np.load(output_directory / "maps" / f"{name}-{index:04}.npz") as maps:
            salience = maps["beyond_intuition/map"]
        pairs.append((clips_by_recording[name].load_clip(index).attribution_input, salience))
    return pairs


def test_coverage_of_the_patch_is_three_times_its_area(scores):
    assert scores.uniform_coverage.between(0.03, 0.08).all()
    assert scores.coverage.mean() >= 3 * scores.uniform_coverage.mean()


def test_most_salient_eighth_has_twice_the_impact_of_any_other(explained_clips):
    ratios = []
    for clip_input, salience in explained_clips:
        ranks = stats.rankdata(-salience, "ordinal").reshape(salience.shape) - 1
        patch = np.ones(np.floor_divide(clip_input.map_shape, salience.shape))
        groups = np.kron(ranks * GROUP_COUNT // salience.size, patch)
        impacts = [clip_input.measure_impact(groups == group) for group in range(GROUP_COUNT)]
        ratios.append(impacts[0] / max(impacts[1:]))
    assert min(ratios) > 2


def test_saco_exceeds_the_95th_percentile_of_random_maps(scores, explained_clips):
    rng = np.random.default_rng(0)
    random_scores = [
        compute_attribution_saco(Attribution({"map": rng.random(salience.shape)}), clip_input)
        for clip_input, salience in explained_clips
    ]
    assert scores.saco.median() > np.quantile(random_scores, 0.95)
