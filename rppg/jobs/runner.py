"""Running one job from its directory: train, then test. Completed stages are skipped."""

import gc
import logging
import traceback

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.config.schema import JobSpec
from rppg.errors import UserError
from rppg.jobs.cohorts import load_cohorts, select_scored_cohort
from rppg.jobs.distributed import publish_rendezvous_address, run_ranks, wait_for_rank_zero
from rppg.jobs.identity import compute_job_identity
from rppg.jobs.scoring import score_job
from rppg.loggers.wandb import JobRun, WandbRunFactory
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.cohort import Cohort
from rppg.results.directory import JobDirectory
from rppg.results.job import JobResult

logger = logging.getLogger(__name__)


def run_job(
    directory: JobDirectory,
    run_factory: WandbRunFactory,
    cache: Cache | None = None,
    rank: int | None = None,
) -> None:
    """Run the job that has reserved `directory`. An exception goes to error.txt and is not raised.

    Args:
        cache: the planner's cache, whose cohorts are already loaded; None in another process.
        rank: this process's rank, if torchrun or the launcher started one process per rank.
    """
    try:
        result = JobResult(directory.path)
        spec = result.spec
        cache = cache or Cache(spec.runtime.cache, spec.runtime.workers)
        if rank is None and spec.trainer.rank_count > 1 and _requires_training(spec, directory):
            run_ranks(directory, run_factory, spec.trainer.rank_count)
        elif rank in (None, 0):
            with directory.lock():
                if rank == 0:
                    publish_rendezvous_address(directory)
                if not (result.is_finished and run_factory.is_logged(result.id)):
                    with run_factory.open_job_run(result) as job_run:
                        _run_pending_stages(result, cache, job_run)
                directory.clear_error()  # written by an attempt before a requeue
        elif spec.training and wait_for_rank_zero(directory):
            cohort, _ = _load_planned_cohorts(spec, cache)
            _train(spec, directory, cohort, job_run=None)
    except (UserError, OSError) as error:
        directory.write_error(f"{error}\n")
    except Exception:
        directory.write_error(traceback.format_exc())


def _requires_training(spec: JobSpec, directory: JobDirectory) -> bool:
    return spec.training is not None and not (directory.is_trained or directory.is_finished)


def _run_pending_stages(result: JobResult, cache: Cache, job_run: JobRun) -> None:
    spec, directory = result.spec, result.directory
    if directory.is_finished:  # only the W&B run is incomplete
        return
    cohort, test_cohort = _load_planned_cohorts(spec, cache)
    if _requires_training(spec, directory):
        _train(spec, directory, cohort, job_run)
        gc.collect()  # the Trainer's reference cycles would keep its device memory allocated
    directory.resume_path.unlink(missing_ok=True)
    # Testing restores the weights from the saved file, so the metrics describe exactly that file.
    checkpoint_path = directory.checkpoint_path if spec.training else spec.model.checkpoint
    checkpoint = Checkpoint.load(checkpoint_path) if checkpoint_path else None
    score_job(result, checkpoint, select_scored_cohort(spec, cohort, test_cohort))


def _load_planned_cohorts(spec: JobSpec, cache: Cache) -> tuple[Cohort, Cohort | None]:
    """Load the job's cohorts, and raise if they or the code no longer give the planned id."""
    cohort, test_cohort = load_cohorts(spec, cache)
    if compute_job_identity(spec, spec.subjects, cohort, test_cohort).id != spec.job.id:
        raise UserError(
            "The data or the code changed after this job was planned. Run the command again."
        )
    return cohort, test_cohort


def _train(spec: JobSpec, directory: JobDirectory, cohort: Cohort, job_run: JobRun | None) -> None:
    """Train the job's model. `job_run` is None on the ranks above 0, which log nothing."""
    from rppg.jobs.training import create_model, train_model  # imports Lightning

    if job_run is None:
        train_model(create_model(spec), spec, cohort, directory)
        return

    def log_epoch(history: list[dict[str, float]]) -> None:
        logger.info("  %s", "  ".join(f"{name} {value:.4g}" for name, value in history[-1].items()))
        job_run.log_history(history)

    lightning_logger = job_run.create_lightning_logger()
    train_model(create_model(spec), spec, cohort, directory, lightning_logger, log_epoch)
