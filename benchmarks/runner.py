"""Run one implementation in a new interpreter, and measure its time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

WORKER_PATH = Path(__file__).resolve().with_name("worker.py")
MAX_PROCESS_RUNS = 3
TIME_BUDGET_S = 10.0  # no further process starts once the earlier ones took this long


@dataclass(frozen=True)
class Measurement:
    elapsed_s: float
    peak_mb: float  # of the largest single process
    metrics: dict[str, Any]


@dataclass(frozen=True)
class Implementation:
    """A function that sets up a workload and returns it; see `worker.py`.

    Attributes:
        function: `module.function`, in this directory.
        arguments: The function's keyword arguments, which are passed as JSON.
        times_process: Time the process from start to exit, not a call after a warm-up.
        python: The interpreter to run.
        checkout: A peer's repository, used as the working directory and `PYTHONPATH`.
    """

    function: str
    arguments: dict[str, Any] = field(default_factory=dict, hash=False)
    times_process: bool = False
    python: str = sys.executable
    checkout: Path | None = None

    def measure(self) -> Measurement:
        """Return the fastest run."""
        runs = [self._run_worker()]
        while (
            self.times_process
            and len(runs) < MAX_PROCESS_RUNS
            and sum(run.elapsed_s for run in runs) < TIME_BUDGET_S
        ):
            runs.append(self._run_worker())
        return min(runs, key=lambda run: run.elapsed_s)

    def _run_worker(self) -> Measurement:
        environment = os.environ | {
            "OMP_NUM_THREADS": str(os.process_cpu_count()),
            "ORT_DISABLE_TELEMETRY": "1",
        }
        if self.checkout:
            environment["PYTHONPATH"] = str(self.checkout)
        with tempfile.TemporaryDirectory() as directory, Path(directory, "log").open("w+") as log:
            metrics_path = Path(directory, "metrics.json")
            mode = "process" if self.times_process else "warm"
            arguments_json = json.dumps(self.arguments, default=str)
            started_s = time.perf_counter()
            process = subprocess.Popen(
                [self.python, WORKER_PATH, self.function, arguments_json, mode, metrics_path],
                cwd=self.checkout or directory,
                env=environment | {"TMPDIR": directory},
                stdout=log,
                stderr=log,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            process_s = time.perf_counter() - started_s
            if process.returncode:
                log.seek(0)
                raise RuntimeError(f"{self.function} failed:\n{log.read()[-3000:]}")
            metrics = json.loads(metrics_path.read_text())
        elapsed_s = process_s if self.times_process else metrics["elapsed_s"]
        return Measurement(elapsed_s, usage.ru_maxrss / 1024, metrics)
