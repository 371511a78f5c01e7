"""A W&B failure loses no result, blocks no job, and can be repaired later.

Every test uses a mock server on the loopback interface.
"""

import io
import os
import signal
import subprocess
import sys
import threading
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import pytest

from rppg.config.schema import LoggerConfig
from rppg.jobs import runner
from rppg.loggers import wandb_upload
from rppg.loggers.wandb import JobRun
from rppg.loggers.wandb_store import StoredRun
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.processes import wait_until
from tests.support.wandb_files import read_offline_runs
from tests.support.wandb_server import use_mock_server

ONLINE_OVERRIDES = ["logger=wandb", "logger.mode=online"]
# The operation that fails ("" for every operation), and the HTTP status.
UPLOAD_FAILURES = [
    ("", 503),
    ("", 401),
    ("UpsertBucket", 409),
    ("file_stream", 401),
    ("upload", 403),
]


@pytest.fixture
def server(tmp_path):
    with use_mock_server(tmp_path) as mock_server:
        yield mock_server


@pytest.fixture(scope="module")
def overrides(manifest):
    return [*get_manifest_overrides(manifest), "model=pos_fft", "diagnostics=false", "report=false"]


@pytest.fixture(scope="module")
def failed_uploads(create_cli, overrides, tmp_path_factory):
    """Run one job per failure in `UPLOAD_FAILURES`, then sync them all to a working server."""
    cases = {}
    with use_mock_server(tmp_path_factory.mktemp("wandb")) as server:
        for failure in UPLOAD_FAILURES:
            server.get_error_status = lambda operation, _, failure=failure: (
                failure[0] in operation and failure[1]
            )
            with redirect_stderr(io.StringIO()) as stderr:
                job = create_cli().run("train", *overrides, *ONLINE_OVERRIDES)
            cases[failure] = SimpleNamespace(
                job=job,
                stderr=stderr.getvalue(),
                synced_markers=list(job.directory.glob("wandb/*/*.synced")),
                server=server,
            )
        server.get_error_status = lambda *_: None
        server.lines.clear()
        server.exit_codes.clear()
        sync_runs(*(case.job.directory for case in cases.values()))
    return cases


@pytest.fixture(scope="module")
def online_training(create_cli, manifest, tmp_path_factory):
    """Run a training job twice. Its last epoch blocks until the server has received both epochs."""
    cli, log_history, streamed_epochs = create_cli(), JobRun.log_history, []
    arguments = [
        *get_manifest_overrides(manifest),
        *FAST_TRAINING_OVERRIDES,
        *ONLINE_OVERRIDES,
        *("diagnostics=false", "report=false", "logger.group=june"),
        *("logger.tags=[pilot,7]", "logger.notes='first, short'"),
    ]

    def list_received_epochs():
        return [epoch for run_id in list(server.runs) for epoch in server.get_epochs(run_id)]

    def log_history_blocking(job_run, history):
        log_history(job_run, history)
        if len(history) == 2:
            wait_until(lambda: len(list_received_epochs()) == 2, timeout_s=120)
            streamed_epochs.extend(list_received_epochs())

    with (
        use_mock_server(tmp_path_factory.mktemp("wandb")) as server,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        monkeypatch.setattr(JobRun, "log_history", log_history_blocking)
        with redirect_stderr(io.StringIO()) as stderr:
            job = cli.run("train", *arguments)
        server.operations.clear()
        cli.run("train", *arguments)
    return SimpleNamespace(
        job=job, server=server, stderr=stderr.getvalue(), streamed_epochs=streamed_epochs
    )


def start_sync(*output_directories):
    """Start `wandb sync` as the manual documents it."""
    run_directories = [
        path for directory in output_directories for path in directory.glob("wandb/offline-run-*")
    ]
    environment = {name: value for name, value in os.environ.items() if name != "WANDB_SERVICE"}
    command = [sys.executable, "-m", "wandb", "sync", *run_directories]
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)


def sync_runs(*output_directories):
    assert start_sync(*output_directories).wait(120) == 0


def assert_uploaded(server, job):
    """Assert that `server` has the job's only run, complete, and return that run."""
    (run,) = read_offline_runs(job.directory)
    assert server.get_summary(run.id)["mae_bpm"] == job.metrics["mae_bpm"]
    assert server.exit_codes[run.id] == 0
    return run


def call_before_scoring(monkeypatch, callback):
    """Call `callback` while the job's run is open and has no metrics yet."""
    score_job = runner.score_job

    def score_after_callback(*arguments, **options):
        callback()
        return score_job(*arguments, **options)

    monkeypatch.setattr(runner, "score_job", score_after_callback)


def test_online_mode_streams_epochs_during_training(online_training):
    assert online_training.streamed_epochs == [0, 1]


def test_online_mode_uploads_the_complete_run(online_training):
    run = assert_uploaded(online_training.server, online_training.job)
    assert online_training.server.get_epochs(run.id) == [0, 1]
    assert "Warning" not in online_training.stderr


def test_online_mode_uploads_the_logger_settings(online_training):
    (received,) = online_training.server.runs.values()
    assert sorted(received["tags"]) == ["7", "job", "pilot"]
    assert (received["notes"], received["groupName"]) == ("first, short", "june")


def test_an_uploaded_run_is_not_uploaded_again(online_training):
    assert not online_training.server.operations


@pytest.mark.parametrize("failure", UPLOAD_FAILURES, ids=str)
def test_a_failed_upload_is_reported_with_its_status(failed_uploads, failure):
    last_line = failed_uploads[failure].stderr.splitlines()[-1]
    assert "1 of 1 W&B runs were not uploaded" in last_line
    assert str(failure[1]) in last_line


@pytest.mark.parametrize("failure", UPLOAD_FAILURES, ids=str)
def test_a_failed_upload_is_completed_by_a_later_sync(failed_uploads, failure):
    case = failed_uploads[failure]
    assert not case.synced_markers
    assert_uploaded(case.server, case.job)


@pytest.mark.parametrize("sync_outlasts_job", [False, True])
def test_a_sync_during_a_job_is_completed_by_the_next_sync(
    cli, overrides, server, monkeypatch, sync_outlasts_job
):
    may_respond, processes = threading.Event(), []

    def sync_incomplete_run():
        wait_until(lambda: read_offline_runs(cli.output)[0].id, timeout_s=60)
        server.get_error_status = lambda operation, _: (
            operation == "file_stream" and not may_respond.wait(120) and 500
        )
        processes.append(start_sync(cli.output))
        wait_until(lambda: "file_stream" in server.operations, timeout_s=60)
        if not sync_outlasts_job:
            may_respond.set()
            processes[0].wait(120)
            assert list(cli.output.glob("wandb/*/*.synced"))

    call_before_scoring(monkeypatch, sync_incomplete_run)
    job = cli.run("train", *overrides, "logger=wandb")
    may_respond.set()
    processes[0].wait(120)
    assert "mae_bpm" not in server.get_summary(read_offline_runs(cli.output)[0].id)
    sync_runs(cli.output)
    assert_uploaded(server, job)


def test_a_run_survives_an_upload_without_a_login(cli, overrides, server, monkeypatch, capsys):
    job = cli.run("train", *overrides, "logger=wandb")
    expected_paths = sorted(cli.output.glob("wandb/offline-run-*/*.wandb"))
    with monkeypatch.context() as patch:
        patch.delenv("WANDB_API_KEY")
        cli.run("train", *overrides, *ONLINE_OVERRIDES)
    assert "wandb login" in capsys.readouterr().err
    assert sorted(cli.output.glob("wandb/offline-run-*/*.wandb")) == expected_paths
    cli.run("train", *overrides, *ONLINE_OVERRIDES)
    assert_uploaded(server, job)


def test_a_stale_logging_error_does_not_fail_a_finished_job(cli, overrides):
    cli.run("train", *overrides)
    (cli.output / "error.txt").write_text("W&B cannot start")  # as version 0.1.0 wrote it
    cli.run("train", *overrides)
    assert not (cli.output / "error.txt").exists()


def test_a_run_deleted_on_the_server_is_uploaded_under_a_new_id(cli, overrides, server, capsys):
    cli.run("train", *overrides, "logger=wandb")
    (deleted_run,) = read_offline_runs(cli.output)
    server.get_error_status = lambda _, run_id: run_id == deleted_run.id and 409
    job = cli.run("train", *overrides, *ONLINE_OVERRIDES)
    assert assert_uploaded(server, job).id != deleted_run.id
    assert f"{deleted_run.id} was deleted on the server" in capsys.readouterr().err


def test_a_sweep_waits_for_an_unresponsive_server_once(cli, overrides, server, monkeypatch, capsys):
    arguments = ["-m", *overrides, "fold=0,1", *ONLINE_OVERRIDES, "report=true"]
    may_respond = threading.Event()
    server.get_error_status = lambda *_: not may_respond.wait(600) and 500
    with monkeypatch.context() as patch:
        patch.setattr(wandb_upload, "UPLOAD_TIMEOUT_S", 3)
        cli.run("train", *arguments)
    stderr = capsys.readouterr().err
    assert "4 of 4 W&B runs were not uploaded" in stderr
    assert stderr.count(" failed: ") == 1
    assert (cli.output / "report.html").exists()
    may_respond.set()
    cli.run("train", *arguments)
    assert server.exit_codes == {run.id: 0 for run in read_offline_runs(cli.output)}


@pytest.mark.skipif(sys.platform != "linux", reason="finds the service through /proc")
@pytest.mark.usefixtures("server")
def test_a_run_is_rewritten_after_the_service_is_killed(cli, overrides, monkeypatch):
    def kill_service():
        paths = Path(f"/proc/{os.getpid()}/task").glob("*/children")
        child_pids = [int(pid) for path in paths for pid in path.read_text().split()]
        (service_pid,) = (
            pid
            for pid in child_pids
            if "wandb-core" in Path(f"/proc/{pid}/comm").read_text()
            and Path(f"/proc/{pid}/cmdline").read_bytes()  # empty for a service that has exited
        )
        os.kill(service_pid, signal.SIGKILL)

    call_before_scoring(monkeypatch, kill_service)
    job = cli.run("train", *overrides, "logger=wandb")
    (run,) = read_offline_runs(cli.output)
    assert run.summary["mae_bpm"] == job.metrics["mae_bpm"]


@pytest.mark.usefixtures("server")
def test_a_job_finishes_with_an_unusable_wandb_directory(cli, overrides, capsys):
    cli.output.mkdir()
    (cli.output / "wandb").write_text("a regular file")
    assert cli.run("train", *overrides, "logger=wandb").metrics["mae_bpm"] < 1
    assert "1 of 1 W&B runs were not logged" in capsys.readouterr().err


@pytest.mark.usefixtures("server")
def test_the_lightning_logger_writes_to_the_job_run(tmp_path):
    stored_run = StoredRun(tmp_path, "job", LoggerConfig(name="wandb"))
    with stored_run.open({"project": "test"}):
        job_run = JobRun(stored_run)
        job_run.create_lightning_logger().log_metrics({"custom": 0.5}, step=7)
        job_run.log_history([{"epoch": 0}])
    (run,) = read_offline_runs(tmp_path)
    assert (run.history[0]["custom"], run.history[0]["trainer/global_step"]) == (0.5, 7)
    assert run.epochs == [0]


@pytest.mark.usefixtures("server")
def test_the_lightning_logger_records_an_error_without_raising_it(tmp_path):
    stored_run = StoredRun(tmp_path, "job", LoggerConfig(name="wandb"))
    with stored_run.open({"project": "test"}):
        JobRun(stored_run).create_lightning_logger().log_metrics({"unserialisable": object()})
    assert stored_run.state.error
    assert not stored_run.is_written
