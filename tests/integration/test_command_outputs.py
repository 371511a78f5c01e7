"""Properties of the output that hold for every command that produces it."""

import re

import pytest
import yaml

from rppg.config.commands import SCHEMAS_BY_CONFIG_NAME
from tests.support.commands import STORED_DIRECTORY, get_manifest_overrides
from tests.support.processes import call_command
from tests.support.traces import write_trace_dataset

CLOSE_RATES_BPM = {"a": 71.6, "b": 72.0}


@pytest.fixture(scope="module")
def close_rates_manifest(tmp_path_factory):
    return write_trace_dataset(tmp_path_factory.mktemp("data"), CLOSE_RATES_BPM, duration_s=12)


@pytest.fixture(scope="module")
def one_recording_evaluation(create_cli):
    dataset_overrides = get_manifest_overrides(STORED_DIRECTORY / "data")
    return create_cli().run("evaluate", *dataset_overrides, "protocol=toolbox")


def assert_close_rates_resolved(windows, column):
    rates_bpm = windows.groupby("recording")[column].mean().tolist()
    assert rates_bpm == pytest.approx(list(CLOSE_RATES_BPM.values()), abs=0.15)


def run_until_exit(command, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        call_command(command, arguments)
    assert exit_info.value.code == 0


@pytest.mark.parametrize("command", SCHEMAS_BY_CONFIG_NAME)
def test_help_has_examples(command, capsys):
    run_until_exit(command, "--help")
    assert "examples:" in capsys.readouterr().out


def test_cfg_prints_the_config_of_each_variant(capsys):
    run_until_exit("train", "--cfg", "job", "-m", "seed=1,2")
    assert [config["seed"] for config in yaml.safe_load_all(capsys.readouterr().out)] == [1, 2]


def test_evaluate_resolves_close_heart_rates(cli, close_rates_manifest):
    overrides = ["diagnostics=false", "protocol.margin_s=0", "report=false"]
    output = cli.run("evaluate", *get_manifest_overrides(close_rates_manifest), *overrides)
    assert_close_rates_resolved(output.windows, "hr_bpm")
    assert_close_rates_resolved(output.windows, "reference_bpm")


def test_predict_resolves_close_heart_rates(cli, close_rates_manifest):
    output = cli.run("predict", f"input={close_rates_manifest.parent}", "plot=false")
    assert_close_rates_resolved(output.windows, "hr_bpm")


def test_undefined_metrics_of_one_recording_are_null(one_recording_evaluation):
    metrics = one_recording_evaluation.metrics
    assert metrics["mae_bpm"] < 1
    assert metrics["pearson_r"] is metrics["upper_limit_bpm"] is None


def test_the_report_of_one_recording_shows_no_nan(one_recording_evaluation):
    html = (one_recording_evaluation.directory / "report.html").read_text()
    assert not re.search(r">-?(nan|inf)\b", html, re.IGNORECASE)
