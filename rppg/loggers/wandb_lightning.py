"""Lightning's W&B logger, attached to a job's run."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any, override

from pytorch_lightning.loggers import WandbLogger

from rppg.loggers.wandb_store import StoredRun


class StoredRunLogger(WandbLogger):
    """A `WandbLogger` whose errors go to `stored_run` as warnings and do not stop training.

    Args:
        experiment: the `wandb.Run` that `stored_run` has opened, and later finishes.
    """

    def __init__(self, stored_run: StoredRun, experiment: Any) -> None:
        super().__init__(experiment=experiment, save_dir=stored_run.wandb_directory.parent)
        self._stored_run = stored_run

    @override
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        log_metrics = super().log_metrics
        self._stored_run.log(lambda _: log_metrics(metrics, step))

    @override
    def log_hyperparams(self, params: dict[str, Any] | Namespace) -> None:
        log_hyperparams = super().log_hyperparams
        self._stored_run.log(lambda _: log_hyperparams(params))
