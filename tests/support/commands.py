"""Run the commands as a user does, and read their output."""

import io
import json
import tempfile
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

from rppg.commands.composition import compose_job_config
from rppg.models.factory import build_model
from tests.support.processes import ForkedProcess, call_command, wait_until

ROOT = Path(__file__).parents[2]
STORED_DIRECTORY = ROOT / "tests" / "stored" / "format-1"
FAST_TRAINING_OVERRIDES = [
    "trainer.max_epochs=2",
    "train_stride_s=2",
    "model.n_bins=50",
    "batch_size=4",
]


def build_test_model(*overrides):
    torch.manual_seed(0)
    return build_model(compose_job_config(*overrides).model)


def get_manifest_overrides(manifest):
    return ["dataset=manifest", f"dataset.root={manifest}"]


def edit_config(directory, **changes):
    config = CommandOutput(directory).config | changes
    (directory / "config.yaml").write_text(yaml.safe_dump(config))


@dataclass
class CommandOutput:
    """An output directory, read without the readers under test."""

    directory: Path

    @property
    def windows(self):
        text_columns = {"subject": str, "recording": str}
        return pd.read_csv(self.directory / "windows.csv", dtype=text_columns)

    @property
    def metrics(self):
        return json.loads((self.directory / "metrics.json").read_text(), parse_constant=pytest.fail)

    @property
    def config(self):
        return yaml.safe_load((self.directory / "config.yaml").read_text())

    @property
    def jobs(self):
        return [CommandOutput(path) for path in sorted((self.directory / "jobs").iterdir())]

    def read_tables(self):
        """Return the bytes of every CSV file by relative path, except those that hold timings."""
        return {
            path.relative_to(self.directory): path.read_bytes()
            for path in self.directory.rglob("*.csv")
            if "wandb" not in path.parts and path.stem not in ("history", "cost")
        }


@dataclass
class CommandRunner:
    """Runs commands with `cache=`, `output=` and `logger=none`. Later overrides replace those."""

    cache: Path
    output: Path

    def build_arguments(self, command, overrides):
        logger = ["logger=none"] if command in ("train", "evaluate", "explain") else []
        return [f"cache={self.cache}", f"output={self.output}", *logger, *map(str, overrides)]

    def run(self, command, *overrides, output=None):
        """Run `command` in this process."""
        output = Path(output or self.output)
        call_command(command, self.build_arguments(command, [*overrides, f"output={output}"]))
        return CommandOutput(output)

    def run_expecting_error(self, command, *overrides, output=None):
        """Assert that `command` exits with status 1 and no traceback, and return its stderr."""
        with redirect_stderr(io.StringIO()) as stderr, pytest.raises(SystemExit) as exit_info:
            self.run(command, *overrides, output=output)
        assert exit_info.value.code == 1
        assert "Traceback" not in stderr.getvalue()
        return stderr.getvalue()

    def start_process(self, command, *overrides, environment=None):
        """Start `command` in a `ForkedProcess`."""
        with tempfile.NamedTemporaryFile(dir=self.cache.parent, suffix=".log", delete=False) as log:
            arguments = self.build_arguments(command, overrides)
        return ForkedProcess(
            call_command, command, arguments, log_path=log.name, environment=environment
        )

    def run_subprocess(self, command, *overrides, environment=None):
        process = self.start_process(command, *overrides, environment=environment)
        assert process.wait() == 0, process.log
        return CommandOutput(self.output)

    def kill_when(self, condition, command, *overrides):
        process = self.start_process(command, *overrides)
        wait_until(lambda: condition() or process.poll() is not None)
        assert process.poll() is None, f"The command exited before the kill:\n{process.log}"
        process.kill()
