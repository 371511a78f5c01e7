"""The entry point that torchrun starts for each rank: `JOB_DIRECTORY RUN_FACTORY_JSON`.

A rank runs one job, and never the rest of the sweep.
"""

import os
import sys
from pathlib import Path

from rppg.jobs.runner import run_job
from rppg.loggers.wandb import WandbRunFactory
from rppg.process import configure_process
from rppg.results.directory import JobDirectory


def main() -> None:
    configure_process()
    directory = JobDirectory(Path(sys.argv[1]))
    run_job(directory, WandbRunFactory.from_json(sys.argv[2]), rank=int(os.environ["RANK"]))
    sys.exit(directory.status == "failed")


if __name__ == "__main__":
    main()
