"""Reports over several seeds, conditions and datasets, from jobs with planted errors."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from rppg.evaluation.error_analysis import SIGNAL_NAMES
from rppg.files import read_yaml
from rppg.paths import CONF_DIR
from rppg.report.builder import build_report
from rppg.report.sections.error_analysis import DESCRIPTORS
from rppg.results.job import JobResult, find_job_results
from rppg.results.rescoring import rescore_result
from tests.support.commands import STORED_DIRECTORY, edit_config
from tests.support.results import write_job

WINDOW_COUNT = 24


def create_diagnosed_windows():
    """Return the windows of 4 subjects in 2 conditions, with the columns of diagnostics=true."""
    index = pd.MultiIndex.from_product(
        [list("abcd"), ["low", "high"], [0.0, 0.5, 1.0]], names=["subject", "condition", "start_s"]
    )
    rng, windows = np.random.default_rng(0), index.to_frame(index=False)
    rate_columns = ["reference_bpm", "baseline_bpm", *(f"{name}_bpm" for name in SIGNAL_NAMES)]
    return windows.assign(
        recording=windows.subject + windows.condition,
        reason="",
        **{column: rng.uniform(60, 120, WINDOW_COUNT) for column in rate_columns},
        **{column: rng.random(WINDOW_COUNT) for column in DESCRIPTORS},
    )


@pytest.fixture(scope="module")
def two_seed_report(tmp_path_factory):
    """Seed 1 has an error of 2 bpm and no estimate for 4 windows. Seed 2 has an error of 10 bpm."""
    directory = tmp_path_factory.mktemp("seeds")
    for seed, error_bpm in {1: 2.0, 2: 10.0}.items():
        windows = create_diagnosed_windows().eval(f"hr_bpm = reference_bpm + {error_bpm}")
        if seed == 1:
            is_missing = (windows.start_s == 1) & (windows.condition == "low")
            windows.loc[is_missing, ["hr_bpm", "reason"]] = np.nan, "no clear pulse"
        write_job(directory / str(seed), windows, seed=seed)
    return build_report(find_job_results(directory))


@pytest.fixture(scope="module")
def two_seed_clip_report(tmp_path_factory):
    """Seed 1 has no error, and seed 2 has an error of 30 bpm."""
    directory, jobs = tmp_path_factory.mktemp("clips"), []
    for seed, error_bpm in {1: 0, 2: 30}.items():
        job = JobResult(shutil.copytree(STORED_DIRECTORY / "waveforms", directory / str(seed)))
        arrays = job.read_predictions("r0")
        for key, rate_bpm in {"label": 75, "waveform": 75 + error_bpm}.items():
            arrays[key] = np.sin(2 * np.pi * rate_bpm / 60 * arrays["time_s"])
        job.write_predictions("r0", arrays)
        trained_config = JobResult(STORED_DIRECTORY / "job").config  # only training has a seed
        changes = {"seed": seed, "job": job.config["job"] | {"id": str(seed)}}
        edit_config(job.path, **trained_config | changes)
        jobs.append(rescore_result(JobResult(job.path), read_yaml(CONF_DIR / "protocol/xai.yaml")))
    return build_report(jobs)


@pytest.mark.parametrize("key", ["quality", "cases", "dominance_by_person"])
def test_an_error_analysis_averages_the_seeds(two_seed_report, key):
    np.testing.assert_allclose(two_seed_report.items[key].table.mae_bpm, 6, atol=1e-3)


def test_the_headline_averages_the_seeds(two_seed_report):
    assert "MAE of 6.00 bpm" in two_seed_report.sections[0].summary[0]


def test_windows_are_counted_per_seed(two_seed_report):
    counts = two_seed_report.items["counts"].table.set_index("seed")
    assert counts.used.to_dict() == {1: WINDOW_COUNT - 4, 2: WINDOW_COUNT}


def test_the_reference_distribution_counts_each_window_once(two_seed_report):
    assert two_seed_report.items["reference"].table.windows.sum() == WINDOW_COUNT


def test_an_example_figure_names_its_seed(two_seed_report):
    assert two_seed_report.items["timeline"].caption.endswith("(seed 1).")


@pytest.mark.parametrize("key", ["clips", "window_length"])
def test_a_clip_analysis_averages_the_seeds(two_seed_clip_report, key):
    np.testing.assert_allclose(two_seed_clip_report.items[key].table.mae_bpm, 15, atol=0.5)


def test_lags_are_listed_per_seed(two_seed_clip_report):
    assert set(two_seed_clip_report.items["lags"].table.seed) == {1, 2}


def test_headings_do_not_expose_legacy_column_names(two_seed_report, two_seed_clip_report):
    items = [*two_seed_report.items.values(), *two_seed_clip_report.items.values()]
    headings = " ".join(heading for item in items for heading in item.format_table())
    assert not re.findall(r"(?i)_|people|person\b|answer|share|tiling", headings)
