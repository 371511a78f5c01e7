"""The sentences that open a report."""

import numpy as np
import pandas as pd
import pytest

from rppg.report.comparison import create_comparisons
from rppg.report.sections.summary import (
    MAX_FULLY_PAIRED_VARIANTS,
    compare_pairs,
    summarise_comparison,
)
from rppg.results.job import find_job_results, pool_folds
from tests.support.results import write_job


def summarise_errors(directory, variant_errors_bpm):
    """Summarise variants that have one window per subject, with the given errors."""
    subjects = [f"s{index}" for index in range(len(variant_errors_bpm[0]))]
    windows = pd.DataFrame({"subject": subjects, "recording": subjects, "start_s": 0})
    for index, errors_bpm in enumerate(variant_errors_bpm):
        write_job(directory / str(index), windows.assign(hr_bpm=80 + errors_bpm), f"v{index}")
    (comparison,) = create_comparisons(pool_folds(find_job_results(directory)))
    return summarise_comparison(comparison, compare_pairs(comparison))


@pytest.mark.parametrize(
    ("differences_bpm", "conclusion"),
    [
        ([1], "not tested"),
        ([0, 0], "the same MAE for every subject"),
        ([1, 2, 3, 4, 5], "not significant (the test needs at least 6 subjects)."),
        ([1, 2, 3, 4, 5, -6], "not significant."),
        ([1, 2, 3, 4, 5, 6], "significantly better"),
    ],
)
def test_the_conclusion_follows_the_paired_test(tmp_path, differences_bpm, conclusion):
    errors_bpm = np.full(len(differences_bpm), 10.0)
    headline, sentence = summarise_errors(tmp_path, [errors_bpm, errors_bpm + differences_bpm])
    assert conclusion in sentence
    assert ("significantly outperforms" in headline) == (conclusion == "significantly better")


def test_the_best_variant_is_tested_against_variants_that_are_not_fully_paired(tmp_path):
    best_errors_bpm = np.linspace(1, 1.1, 16)
    errors_bpm = [best_errors_bpm * (1 + index) for index in range(MAX_FULLY_PAIRED_VARIANTS)]
    errors_bpm.append(np.r_[np.zeros(15), 300])  # the highest mean, but the best for 15 subjects
    assert "does not significantly outperform" in summarise_errors(tmp_path, errors_bpm)[0]
