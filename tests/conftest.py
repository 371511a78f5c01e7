import os
from pathlib import Path

import pytest

# Test processes run in parallel, and seeded results depend on the thread count.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from tests.support.commands import CommandRunner
from tests.support.traces import write_trace_dataset

REAL_DIRECTORY = Path(__file__).parents[2] / "shared" / "real"


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """The traces of four subjects with planted heart rates. Tests must not modify them."""
    return write_trace_dataset(
        tmp_path_factory.mktemp("traces"), {"ann": 62, "bo": 78, "cy": 95, "di": 118}
    )


@pytest.fixture
def cli(cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CommandRunner(cache, tmp_path / "out")


@pytest.fixture(scope="session")
def create_cli(cache, tmp_path_factory):
    """Return a factory of runners, for fixtures that run one job for several tests."""
    return lambda: CommandRunner(cache, tmp_path_factory.mktemp("command") / "out")


@pytest.fixture(scope="session")
def real():
    if not REAL_DIRECTORY.is_dir():
        pytest.skip(f"{REAL_DIRECTORY} does not exist")
    return REAL_DIRECTORY
