"""Starting the ranks of a job with torchrun, and synchronising them with the job's lock."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from rppg.errors import UserError
from rppg.files import write_text
from rppg.loggers.wandb import WandbRunFactory
from rppg.results.directory import JobDirectory

POLL_INTERVAL_S = 0.2
MAX_STDERR_LENGTH = 3000


def run_ranks(directory: JobDirectory, run_factory: WandbRunFactory, rank_count: int) -> None:
    """Run the job in `rank_count` local processes, and wait until they exit."""
    command = [
        sys.executable,
        *("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"),
        f"--nproc-per-node={rank_count}",
        *("-m", "rppg.jobs.rank", str(directory.path), run_factory.to_json()),
    ]
    thread_count = max(1, (os.process_cpu_count() or 1) // rank_count)
    environment = {"OMP_NUM_THREADS": str(thread_count)} | os.environ
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as torchrun:
        try:
            _, stderr = torchrun.communicate()
        except KeyboardInterrupt:
            torchrun.terminate()  # on SIGTERM torchrun stops the ranks; SIGKILL would orphan them
            torchrun.communicate()
            raise
    if torchrun.returncode:
        raise UserError(
            f"A rank failed, and torchrun exited with status {torchrun.returncode}:\n"
            f"{stderr[-MAX_STDERR_LENGTH:]}"
        )


def publish_rendezvous_address(directory: JobDirectory) -> None:
    """Release the ranks of this process group from `wait_for_rank_zero`. Requires the lock."""
    write_text(directory.rendezvous_path, _get_rendezvous_address())


def wait_for_rank_zero(directory: JobDirectory) -> bool:
    """Block until rank 0 of this process group has locked `directory`, and return True.

    Return False instead once another process group, running the same job, has trained the model.
    """
    while not (directory.is_trained or directory.is_finished):
        with suppress(FileNotFoundError):
            if directory.rendezvous_path.read_text(encoding="utf-8") == _get_rendezvous_address():
                return True
        time.sleep(POLL_INTERVAL_S)
    return False


def _get_rendezvous_address() -> str:
    return f"{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"
