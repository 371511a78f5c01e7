"""Sweeps from end to end: pooling, failed jobs, the report, the W&B runs, and the search."""

import re
import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rppg.jobs import runner
from rppg.loggers.wandb_workspace import build_workspaces
from tests.support.commands import FAST_TRAINING_OVERRIDES, CommandOutput, get_manifest_overrides
from tests.support.sweeps import read_completion_times
from tests.support.traces import make_traces, write_trace_dataset
from tests.support.wandb_files import read_offline_runs


@pytest.fixture(scope="module")
def multirun_overrides(manifest):
    """Two variants, two seeds and two folds."""
    return [
        "-m",
        *get_manifest_overrides(manifest),
        *FAST_TRAINING_OVERRIDES,
        "model=cwt_cnn",
        "readout=gap,soft_argmax",
        "seed=0,1",
        "split=kfold",
        "split.n_folds=2",
        "fold=all",
        "logger=wandb",
    ]


@pytest.fixture(scope="module")
def multirun(create_cli, multirun_overrides):
    return create_cli().run("train", *multirun_overrides)


@pytest.fixture(scope="module")
def pooled_outputs(multirun):
    return [CommandOutput(path) for path in (multirun.directory / "pooled").iterdir()]


@pytest.fixture(scope="module")
def report_directory(multirun):
    (directory,) = (multirun.directory / "reports").iterdir()
    return directory


@pytest.fixture(scope="module")
def wandb_runs(multirun):
    return read_offline_runs(multirun.directory)


def test_folds_of_each_replicate_are_pooled(multirun, pooled_outputs):
    assert (len(multirun.jobs), len(pooled_outputs)) == (8, 4)
    for output in pooled_outputs:
        assert sorted(set(output.windows.subject)) == ["ann", "bo", "cy", "di"]
        assert len(output.windows) == 4 * 33


def test_pooled_mae_is_the_mean_over_scored_windows(pooled_outputs):
    for output in pooled_outputs:
        windows = output.windows[output.windows.unscored.isna()]
        expected_mae_bpm = (windows.hr_bpm - windows.reference_bpm).abs().mean()
        assert output.metrics["mae_bpm"] == pytest.approx(expected_mae_bpm)


def test_report_lists_the_variants_with_the_baselines(report_directory):
    table = pd.read_csv(report_directory / "tables" / "overall.csv")
    assert set(table.variant) == {"gap", "soft_argmax", "untrained baseline", "constant"}


def test_report_averages_the_seeds(report_directory, pooled_outputs):
    table = pd.read_csv(report_directory / "tables" / "overall.csv", index_col="variant")
    maes_bpm = [
        output.metrics["mae_bpm"]
        for output in pooled_outputs
        if output.config["readout"]["name"] == "gap"
    ]
    assert table.mae_bpm["gap"] == pytest.approx(np.mean(maes_bpm))


def test_report_has_a_table_of_the_spread_over_seeds(report_directory):
    assert (report_directory / "tables" / "seed_spread.csv").exists()


def test_latex_tables_escape_variant_names(report_directory):
    assert r"soft\_argmax" in (report_directory / "tables" / "overall.tex").read_text()


def test_figures_are_exported_as_pdf(report_directory):
    assert (report_directory / "figures" / "people.pdf").read_bytes().startswith(b"%PDF")


def test_each_result_has_its_own_wandb_run(wandb_runs):
    assert Counter(run.kind for run in wandb_runs) == {"job": 8, "pooled": 4, "summary": 1}
    assert len({run.id for run in wandb_runs}) == 13


def test_wandb_runs_share_the_group_of_the_sweep(wandb_runs):
    assert {run.group for run in wandb_runs} == {"multirun"}


def test_pooled_wandb_runs_are_named_for_their_replicate(wandb_runs):
    expected = {f"{variant} seed {seed}" for variant in ("gap", "soft_argmax") for seed in (0, 1)}
    assert {run.name for run in wandb_runs if run.kind == "pooled"} == expected


def test_workspace_panels_show_only_logged_keys(wandb_runs):
    for workspace in build_workspaces("team", "project"):
        kind = workspace.runset_settings.filters.rpartition(" ")[2].strip("'\"")
        run = next(run for run in wandb_runs if run.kind == kind)
        for panel in (panel for section in workspace.sections for panel in section.panels):
            panel_keys = {
                *getattr(panel, "metrics", []),
                *getattr(panel, "y", []),
                *getattr(panel, "media_keys", []),
                *filter(None, [getattr(panel, "table_name", "")]),
            }
            assert panel_keys
            assert panel_keys <= run.logged_keys | set(run.summary)


def test_repeated_sweep_runs_nothing_again(cli, multirun, multirun_overrides):
    completion_times = read_completion_times(multirun.directory)
    cli.run("train", *multirun_overrides, output=multirun.directory)
    assert read_completion_times(multirun.directory) == completion_times
    assert len(read_offline_runs(multirun.directory)) == 13


@pytest.fixture(scope="module")
def failed_sweep(create_cli, manifest):
    """The state of a sweep in which one of eight jobs failed, and the output of its rerun."""
    score_job, cli = runner.score_job, create_cli()

    def fail_one_job(result, *arguments):
        if (result.spec.model.name, result.fold) == ("chrom_fft", 1):
            raise OSError("the disk is full")
        score_job(result, *arguments)

    overrides = ["-m", *get_manifest_overrides(manifest), "model=pos_fft,chrom_fft", "fold=all"]
    overrides += ["diagnostics=false", "logger=wandb"]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(runner, "score_job", fail_one_job)
        message = cli.run_expecting_error("train", *overrides)
    return SimpleNamespace(
        message=message,
        report=(cli.output / "report.html").read_text(),
        pooled_count=len(list((cli.output / "pooled").iterdir())),
        wandb_runs=read_offline_runs(cli.output),
        rerun=cli.run("train", *overrides),
    )


def test_error_names_the_failed_job(failed_sweep):
    pattern = r"1 of 8 jobs failed:\n.*chrom_fft-fold1-\w+: the disk is full"
    assert re.search(pattern, failed_sweep.message)


def test_report_covers_the_folds_that_finished(failed_sweep):
    assert "Not finished" in failed_sweep.report
    assert "3 subjects" in failed_sweep.report


def test_variant_with_a_failed_fold_is_not_pooled(failed_sweep):
    assert failed_sweep.pooled_count == 1


def test_failed_job_has_a_failed_wandb_run(failed_sweep):
    exit_codes = [run.exit_code for run in failed_sweep.wandb_runs if run.kind == "job"]
    assert sorted(exit_codes) == [0] * 7 + [1]


def test_rerun_completes_the_report(failed_sweep):
    assert "4 subjects" in (failed_sweep.rerun.directory / "report.html").read_text()


def test_rerun_completes_the_wandb_runs(failed_sweep):
    runs = read_offline_runs(failed_sweep.rerun.directory)
    assert Counter(run.kind for run in runs) == {"job": 8, "pooled": 2, "summary": 1}


@pytest.fixture(scope="module")
def flicker_overrides(tmp_path_factory):
    """Eight subjects, some with names that need escaping, under flickering light."""
    names = ["=1+1", "<script>x</script>", "$a_{$", *"cdefg"]
    traces_by_subject = {name: make_traces(60 + 5 * index) for index, name in enumerate(names)}
    for traces in traces_by_subject.values():  # POS cancels the flicker; the green channel does not
        traces["rgb"] *= 1 + 0.01 * np.sin(2 * np.pi * 2.2 * traces["time_s"])[:, None, None]
    manifest = write_trace_dataset(tmp_path_factory.mktemp("flicker"), traces_by_subject)
    return ["-m", *get_manifest_overrides(manifest), "model=pos_fft", "fold=all"]


@pytest.fixture(scope="module")
def flicker_sweep(create_cli, flicker_overrides):
    return create_cli().run("train", *flicker_overrides, "model.projection=green,pos")


def test_report_finds_the_planted_best_variant(flicker_sweep):
    page = (flicker_sweep.directory / "report.html").read_text()
    pattern = (
        r'headline">pos_fft projection=pos significantly outperforms'
        r".*?lower MAE for 8 of 8.*?significantly better"
    )
    assert re.search(pattern, page, re.DOTALL)


def test_report_escapes_html_in_subject_names(flicker_sweep):
    page = (flicker_sweep.directory / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page


def test_tables_escape_formulas_in_subject_names(flicker_sweep):
    for content in flicker_sweep.read_tables().values():
        assert not re.search(r"(^|,)=", content.decode(), re.MULTILINE)


def test_report_on_a_subset_is_labelled_post_hoc(cli, flicker_sweep):
    directory = cli.run("report", f"runs={flicker_sweep.directory}", "exclude=[c,d]").directory
    assert "Post hoc: c, d" in (directory / "report.html").read_text()
    assert pd.read_csv(directory / "tables" / "paired-post-hoc.csv").people.eq(6).all()


def test_unknown_excluded_subject_is_rejected(cli, flicker_sweep):
    message = cli.run_expecting_error("report", f"runs={flicker_sweep.directory}", "exclude=[z]")
    assert "exclude" in message
    assert "['z']" in message


def test_report_separates_results_that_are_not_comparable(
    cli, flicker_sweep, flicker_overrides, tmp_path
):
    runs_directory = shutil.copytree(flicker_sweep.directory, tmp_path / "runs")
    for override in ("protocol.margin_s=3", "model=cwt_argmax"):
        overrides = [*flicker_overrides, override, "fold=0", "report=false"]
        cli.run("train", *overrides, output=runs_directory)
    (runs_directory / "wandb").mkdir()
    (runs_directory / "wandb" / "config.yaml").write_text("job: {value: {id: 1}}")
    directory = cli.run("report", f"runs={runs_directory}").directory
    assert (directory / "report.html").read_text().count('class="headline"') == 3
    assert "8 subjects" in (directory / "summary.txt").read_text()


@pytest.fixture(scope="module")
def search_overrides(manifest):
    return [
        *get_manifest_overrides(manifest),
        *FAST_TRAINING_OVERRIDES,
        "search=cwt",
        "search.trials=3",
        "trainer.max_epochs=1",
        "diagnostics=false",
    ]


@pytest.fixture(scope="module")
def search(create_cli, search_overrides):
    return create_cli().run("train", *search_overrides)


def test_each_trial_has_its_own_hyperparameters(search):
    assert len(search.jobs) == len({job.config["optimizer"]["lr"] for job in search.jobs}) == 3


def test_search_scores_only_validation_subjects(search):
    for job in search.jobs:
        assert list(set(job.windows.subject)) == job.config["subjects"]["val"]


def test_trials_table_has_the_mae_of_each_job(search):
    (path,) = (search.directory / "searches").iterdir()
    expected_maes_bpm = sorted(job.metrics["mae_bpm"] for job in search.jobs)
    assert sorted(pd.read_csv(path).val_mae_bpm) == pytest.approx(expected_maes_bpm)


def test_repeated_search_replays_its_trials(cli, search, search_overrides):
    completion_times = read_completion_times(search.directory)
    cli.run("train", *search_overrides, output=search.directory)
    assert read_completion_times(search.directory) == completion_times
