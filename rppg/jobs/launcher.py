"""Running jobs sequentially, or through a Hydra launcher plugin.

No other module uses Hydra's launcher internals.
"""

import logging
import signal
import sys
import threading
from collections.abc import Sequence
from functools import partial

from hydra import compose, initialize_config_dir
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext
from omegaconf import DictConfig

from rppg.config.mapping import escape_interpolation
from rppg.errors import UserError
from rppg.files import write_text
from rppg.jobs.runner import run_job
from rppg.loggers.wandb import WandbRunFactory
from rppg.paths import CONF_DIR
from rppg.preprocessing.cache import Cache
from rppg.process import configure_process
from rppg.results.directory import JobDirectory, OutputDirectory
from rppg.results.job import JobResult

logger = logging.getLogger(__name__)

SIGTERM_EXIT_STATUS = 128 + signal.SIGTERM


class Launcher:
    """Runs jobs whose directories are already reserved.

    Args:
        overrides: the command's `hydra/launcher=…` and `hydra.launcher.…` overrides. Without any,
            the jobs run sequentially in this process.
    """

    def __init__(self, overrides: Sequence[str]) -> None:
        self.overrides = list(overrides)
        self.tasks_per_job, self.is_submitit = 1, False
        if overrides:
            with initialize_config_dir(str(CONF_DIR), version_base="1.3"):
                config = self._compose_config().hydra.launcher
            self.tasks_per_job = config.get("tasks_per_node", 1) * config.get("nodes", 1)
            self.is_submitit = "submitit_folder" in config

    def validate_job(self, job: JobResult) -> None:
        """Raise if this launcher cannot run `job`."""
        if self.is_submitit and "%" in str(job.path):
            raise UserError(
                f"Slurm and submitit would expand the % in {job.path} as a file name pattern. "
                "Set output=DIR to a path without %."
            )
        trainer = job.spec.trainer
        is_distributed = self.tasks_per_job > 1 or trainer.num_nodes > 1
        if is_distributed and job.spec.training and trainer.rank_count != self.tasks_per_job:
            raise UserError(
                f"The trainer has {trainer.rank_count} rank(s), but the launcher starts "
                f"{self.tasks_per_job} task(s) per job. Match trainer.devices to "
                "hydra.launcher.tasks_per_node, and trainer.num_nodes to hydra.launcher.nodes."
            )

    def run_jobs(
        self, directories: list[JobDirectory], run_factory: WandbRunFactory, cache: Cache
    ) -> None:
        """Return when every job has ended. Each job's status is in its directory."""
        if not self.overrides:
            for number, directory in enumerate(directories, start=1):
                logger.info("Job %d of %d: %s", number, len(directories), directory.path)
                _run_job_catching_exit(directory, run_factory, cache)
        elif directories:
            self._launch_with_plugin(directories, run_factory)

    def _launch_with_plugin(
        self, directories: list[JobDirectory], run_factory: WandbRunFactory
    ) -> None:
        log_directory = OutputDirectory(run_factory.output_directory).launcher_directory
        logger.info("Launching %d jobs. Launcher logs: %s", len(directories), log_directory)
        with initialize_config_dir(str(CONF_DIR), version_base="1.3"):
            config = self._compose_config()
            config.hydra.sweep.dir = escape_interpolation(str(log_directory))
            if self.is_submitit:  # the plugin resolves submitit_folder twice
                escaped = escape_interpolation(config.hydra.launcher.submitit_folder)
                config.hydra.launcher.submitit_folder = escape_interpolation(escaped)
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            task = partial(
                _run_launcher_task,
                directories=directories,
                run_factory=run_factory,
                is_rank=self.tasks_per_job > 1,
                is_submitit=self.is_submitit,
            )
            plugin = Plugins.instance().instantiate_launcher(context, task, config)
            try:
                plugin.launch([[f"job={index}"] for index in range(len(directories))], 0)
            except Exception as error:  # a killed worker; the sweep reports the unfinished jobs
                logger.info("The launcher stopped early: %s", error)

    def _compose_config(self) -> DictConfig:
        try:
            return compose("launch", self.overrides, return_hydra_config=True)
        except HydraException as error:
            raise UserError(
                f"{error}\nTo install the launcher plugins, run: pip install '.[sweeps]'"
            ) from error


def _run_job_catching_exit(
    directory: JobDirectory,
    run_factory: WandbRunFactory,
    cache: Cache | None = None,
    rank: int | None = None,
) -> None:
    """Call `run_job`, and distinguish a signal from a `sys.exit` in the job's code.

    Lightning raises `SystemExit` on SIGINT and SIGTERM, after SIGTERM with status 0. A signal
    stops the command with a non-zero status. Any other `SystemExit` fails only this job.
    """
    try:
        run_job(directory, run_factory, cache, rank)
    except SystemExit as system_exit:
        if isinstance(system_exit.__context__, KeyboardInterrupt):
            raise system_exit.__context__ from None
        # Compared by name, so that a job without training does not import Lightning.
        if type(system_exit).__name__ == "SIGTERMException":
            sys.exit(SIGTERM_EXIT_STATUS)
        message = f"Code in the job called sys.exit({system_exit.code!r}).\n"
        write_text(directory.error_path, message)


def _run_launcher_task(
    config: DictConfig,
    *,
    directories: list[JobDirectory],
    run_factory: WandbRunFactory,
    is_rank: bool,
    is_submitit: bool,
) -> None:
    """Run `directories[config.job]`, or one of its ranks, in a worker of the launcher plugin."""
    configure_process()
    rank = _export_distributed_environment() if is_rank else None
    directory, received_sigterm = directories[config.job], threading.Event()
    if is_submitit:  # like submitit's handler, this lets the job run until Slurm requeues it
        signal.signal(signal.SIGTERM, lambda *_: received_sigterm.set())
    _run_job_catching_exit(directory, run_factory, rank=rank)
    if received_sigterm.is_set() and directory.status != "finished":
        # Slurm has terminated the other ranks and W&B's service, which is not an error of the job.
        # A normal return would make the waiting command treat the requeued job as ended.
        directory.clear_error()
        sys.exit(SIGTERM_EXIT_STATUS)


def _export_distributed_environment() -> int:
    """Set torch.distributed's environment variables from submitit's, and return the rank."""
    from submitit.helpers import TorchDistributedEnvironment

    environment = TorchDistributedEnvironment()
    return environment.export(set_cuda_visible_devices=False, overwrite=True).rank
