"""The report's versions of the papers' tables, from results with planted values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rppg.commands.composition import compose_job_config
from rppg.datasets.ncku import SCENARIOS
from rppg.report.attribution.builder import build_attribution_report
from rppg.report.builder import build_report
from rppg.results.attribution import find_attribution_results
from rppg.results.job import find_job_results
from tests.support.results import write_explanation, write_job


def create_scores(saco_by_method, clip_count=1):
    """Return a scores table from each method's list of SaCo values, one per subject."""
    return pd.DataFrame(
        {"subject": f"s{index}", "recording": f"r{index}", "clip": clip}
        | {"method": method, "saco": saco}
        for method, values in saco_by_method.items()
        for index, saco in enumerate(values)
        for clip in range(clip_count)
    )


@pytest.mark.parametrize(
    ("subject_count", "clip_count", "gains", "is_significant"),
    [
        (1, 2, [0.003], False),
        (2, 40, [0.3], False),  # the clips of one subject are not independent
        (9, 2, [0.3, 0.2, -0.35], False),
        (9, 2, [0.3, 0.2, 0.1], True),
    ],
)
def test_summary_names_a_most_faithful_method_only_if_significant(
    tmp_path, subject_count, clip_count, gains, is_significant
):
    flow_saco = 0.5 + np.resize(gains, subject_count) + 0.001 * np.arange(subject_count)
    scores = create_scores({"raw": [0.5] * subject_count, "flow": flow_saco}, clip_count)
    write_explanation(tmp_path / "runs", scores)
    summary = build_attribution_report(find_attribution_results(tmp_path)).to_text()
    assert ("flow is the most faithful" in summary) == is_significant
    assert ("most faithful" in summary) == is_significant
    assert ("No method significantly outperforms" in summary) != is_significant


@pytest.mark.filterwarnings("ignore:constrained_layout")  # the legend has 20 groups
def test_xai_table_11_correlates_the_ncku_scenarios_of_each_variant(tmp_path):
    rng, expected_rho = np.random.default_rng(0), []
    cases = [("ncku", 4, SCENARIOS), ("ncku", 8, SCENARIOS), ("ubfc", 4, [""]), ("pure", 4, "abc")]
    for dataset, width, conditions in cases:
        values = rng.random((len(conditions), 2))
        if dataset == "ncku":
            expected_rho.append(stats.spearmanr(*values.T).statistic)
        for condition, (error_bpm, saco) in zip(conditions, values, strict=True):
            write_explanation(
                tmp_path / f"{dataset}-{width}-{condition}",
                create_scores({"raw": [saco]}).assign(condition=condition, error_bpm=error_bpm),
                dataset={"name": dataset, "root": None, "scenario": condition},
                width=width,
            )
    table = (
        build_attribution_report(find_attribution_results(tmp_path))
        .items["scenarios"]
        .table.reset_index()
    )
    rows = table[table.relationship == "error_bpm ~ saco"]
    assert rows.groups.tolist() == [8, 8]
    assert rows.spearman_rho.tolist() == pytest.approx(expected_rho, abs=1e-6)


def test_explanations_with_different_baselines_are_not_pooled(tmp_path):
    for baseline, saco in {"zero": 0.2, "still": 0.8}.items():
        scores = create_scores({"raw": [saco]})
        write_explanation(tmp_path / baseline, scores, baseline=baseline)
    medians = (
        build_attribution_report(find_attribution_results(tmp_path))
        .items["medians"]
        .table.reset_index()
    )
    actual = dict(zip(medians.group.str.split().str[-1], medians.saco, strict=True))
    assert actual == {"baseline=zero": 0.2, "baseline=still": 0.8}


def test_wsfg_table_2_averages_each_activity_over_folds(tmp_path):
    protocol = compose_job_config("experiment=wsfg_paper").data.protocol.to_mapping()
    for fold, (errors_bpm, window_count) in enumerate([((2, 20), 9), ((10, 4), 1)]):
        windows = pd.DataFrame(
            {"subject": f"s{fold}", "condition": condition, "start_s": 60 * index, "snr_db": 0}
            | {"recording": f"s{fold}-{condition}", "hr_bpm": 80 + error_bpm}
            for condition, error_bpm in zip(("video", "bike"), errors_bpm, strict=True)
            for index in range(window_count)
        )
        write_job(tmp_path / str(fold), windows, fold=fold, protocol=protocol)
    table = build_report(find_job_results(tmp_path)).items["conditions"].table
    actual = table.reset_index().set_index("condition").loc[["video", "bike"]]
    # Pooling the windows of both folds would give MAEs of 2.8 and 18.4.
    assert actual.mae_bpm.tolist() == actual.rmse_bpm.tolist() == [6, 12]
    assert actual.mape_percent.tolist() == [7.5, 15]
