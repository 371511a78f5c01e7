"""Which changes make a sweep run a job again, and which reuse the finished job."""

import json
import re
import shutil

import pytest

from rppg.jobs import identity
from tests.support.commands import get_manifest_overrides
from tests.support.sweeps import read_completion_times
from tests.support.traces import make_traces, write_trace_dataset

RATES_BPM = {"a": 60, "b": 80}
SWEEP_OVERRIDES = ["-m", "model=pos_fft,chrom_fft", "fold=all", "diagnostics=false", "report=false"]


@pytest.fixture(scope="module")
def dataset_overrides(tmp_path_factory):
    return get_manifest_overrides(write_trace_dataset(tmp_path_factory.mktemp("data"), RATES_BPM))


@pytest.fixture(scope="module")
def finished_sweep(create_cli, dataset_overrides):
    return create_cli().run("train", *dataset_overrides, *SWEEP_OVERRIDES)


@pytest.fixture
def count_new_jobs(cli, finished_sweep, dataset_overrides):
    """A function that runs a variation of the finished sweep in a copy of its directory."""
    shutil.copytree(finished_sweep.directory, cli.output)

    def run_variation(*overrides):
        times_before = read_completion_times(cli.output)
        cli.run("train", *dataset_overrides, *SWEEP_OVERRIDES, *overrides)
        times_after = read_completion_times(cli.output)
        assert times_before.items() <= times_after.items()
        return len(times_after) - len(times_before)

    return run_variation


def test_sweep_has_a_job_per_fold_of_each_variant(finished_sweep):
    assert len(read_completion_times(finished_sweep.directory)) == 4


def test_report_false_writes_only_the_results(finished_sweep):
    names = {path.name for path in finished_sweep.directory.iterdir()}
    assert names == {".lock", "jobs", "pooled"}


def test_job_records_the_git_state(finished_sweep):
    git_state = json.dumps(finished_sweep.jobs[0].config["git"])
    assert re.fullmatch(r'{"commit": ("\w{40}"|null), "dirty": (true|false|null)}', git_state)


def test_only_a_new_untrained_model_adds_jobs_for_any_seed(count_new_jobs):
    assert count_new_jobs("model=pos_fft,cwt_argmax", "seed=1,2") == 2


def test_moved_dataset_reuses_the_jobs(count_new_jobs, tmp_path):
    manifest = write_trace_dataset(tmp_path / "moved", RATES_BPM)
    assert count_new_jobs(*get_manifest_overrides(manifest)) == 0


def test_changed_protocol_gives_new_jobs(count_new_jobs):
    assert count_new_jobs("protocol.margin_s=4") == 4


def test_changed_label_sample_gives_new_jobs(count_new_jobs, tmp_path):
    traces = make_traces(80)
    traces["ppg"][100] += 1
    manifest = write_trace_dataset(tmp_path / "changed", RATES_BPM | {"b": traces})
    assert count_new_jobs(*get_manifest_overrides(manifest)) == 4


def test_changed_source_code_gives_new_jobs(count_new_jobs, monkeypatch):
    monkeypatch.setattr(identity, "compute_source_digest", lambda *_: "edited")
    assert count_new_jobs() == 4
