"""A changed file or override invalidates the jobs and cache entries that depend on it."""

from rppg.simulate.dataset import Simulation
from tests.support.commands import get_manifest_overrides
from tests.support.preprocessing import run_tasks_in_process
from tests.support.traces import make_traces, write_trace_dataset
from tests.support.training import NO_REPORT_OVERRIDES


def test_label_edited_in_place_gives_a_new_job(cli, tmp_path):
    traces = make_traces(80, duration_s=11)
    manifest = write_trace_dataset(tmp_path / "data", {"a": traces})
    overrides = ["-m", *get_manifest_overrides(manifest), "model=pos_fft", "split=everyone"]
    assert len(cli.run("train", *overrides, *NO_REPORT_OVERRIDES).jobs) == 1
    traces["ppg"][100] += 1
    write_trace_dataset(manifest.parent, {"a": traces})
    assert len(cli.run("train", *overrides, *NO_REPORT_OVERRIDES).jobs) == 2


def test_tracking_override_gives_a_new_cache_entry(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rppg.simulate.tasks.run_tasks", run_tasks_in_process)
    monkeypatch.setattr("rppg.preprocessing.cache.run_tasks", run_tasks_in_process)
    Simulation(n_subjects=1, duration_s=2, fps=10, size_px=96).write(tmp_path / "data")
    cli.cache = tmp_path / "cache"
    for overrides in ([], ["tracking.every_frames=2"]):
        cli.run("prepare", *get_manifest_overrides(tmp_path / "data"), *overrides)
    assert len(list(cli.cache.rglob("*.npz"))) == 2
