"""The callbacks of a training job. Their state is saved atomically with the weights in last.ckpt.

At the end of an epoch Lightning runs, in this order: `HistoryCallback` and `BestWeightsCallback`,
the module's plateau scheduler, `ResumableEarlyStopping`, and `ResumeCheckpoint`.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, EarlyStopping
from pytorch_lightning.callbacks.early_stopping import EarlyStoppingReason
from torch import Tensor, nn

type HistoryRow = dict[str, float]

BATCH_NORM_CLASSES = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class BatchSeedCallback(Callback):
    """Seeds torch before each training batch, from `seed`, the epoch, the batch and the rank.

    Dropout and augmentation then draw the same numbers with and without a resume.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        entropy = [self.seed, trainer.current_epoch, batch_idx, trainer.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))


class BatchNormWarmupCallback(Callback):
    """Sets each batch norm's momentum to the maximum of 1 / step and its configured momentum.

    The running statistics then start as cumulative means. Otherwise they stay near their initial 0
    and 1, which invalidates the evaluation of a model that has taken few steps.
    """

    def __init__(self) -> None:
        self.base_momenta: dict[Any, float] = {}

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.base_momenta = {
            layer: layer.momentum
            for layer in pl_module.modules()
            if isinstance(layer, BATCH_NORM_CLASSES) and layer.momentum
        }

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        cumulative_momentum = 1 / (trainer.global_step + 1)
        for layer, momentum in self.base_momenta.items():
            layer.momentum = max(momentum, cumulative_momentum)


class HistoryCallback(Callback):
    """Records the rows of history.csv: `epoch`, `lr`, every logged metric and `elapsed_s`."""

    def __init__(self) -> None:
        self.rows: list[HistoryRow] = []
        self.epoch_start_s = 0.0

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.epoch_start_s = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row = {"epoch": trainer.current_epoch, "lr": trainer.optimizers[0].param_groups[0]["lr"]}
        metrics = trainer.callback_metrics
        for name in sorted(metrics, key=lambda name: not name.startswith("train_")):
            row[name] = float(metrics[name])
        self.rows.append(row | {"elapsed_s": time.perf_counter() - self.epoch_start_s})

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]


class BestWeightsCallback(Callback):
    """Keeps a CPU copy of the model's weights from the epoch with the lowest `monitor`.

    If `monitor` is None or has not been logged yet, `weights` are those of the last epoch.
    """

    def __init__(self, monitor: str | None) -> None:
        self.monitor = monitor
        self.best_score: float | None = None
        self.weights: dict[str, Tensor] = {}

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        metrics = trainer.callback_metrics
        score = float(metrics[self.monitor]) if self.monitor in metrics else None
        if self.best_score is None or (score is not None and score < self.best_score):
            self.best_score = score
            state_dict = pl_module.get_submodule("model").state_dict()
            self.weights = {name: value.to("cpu", copy=True) for name, value in state_dict.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self.best_score, "weights": self.weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_score, self.weights = state_dict["best_score"], state_dict["weights"]


class ResumableEarlyStopping(EarlyStopping):
    """Stops after `patience` validated epochs without a lower `monitor`, also across a resume."""

    def __init__(self, monitor: str, patience: int) -> None:
        # `strict=False` skips an epoch without validation.
        super().__init__(
            monitor,
            patience=patience,
            strict=False,
            check_finite=False,
            check_on_train_epoch_end=True,
        )

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning does not restore `should_stop`, so a stopped run would train another epoch.
        trainer.should_stop |= self.stopping_reason is not EarlyStoppingReason.NOT_STOPPED


class ResumeCheckpoint(Checkpoint):
    """Saves the training state to `path` after every epoch, then calls `on_saved` on rank 0."""

    def __init__(self, path: Path, on_saved: Callable[[], None] | None = None) -> None:
        self.path, self.on_saved = path, on_saved

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)
        if self.on_saved and trainer.is_global_zero:
            self.on_saved()

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        # Lightning counts an epoch as completed only after this hook. With `max_steps`, it would
        # repeat the end of the saved epoch on resume, and record an epoch without batches.
        fit_loop = checkpoint["loops"]["fit_loop"]
        epoch_counters = fit_loop["epoch_progress"]["current"]
        if epoch_counters["completed"] == epoch_counters["processed"]:
            return  # another callback is saving in the middle of an epoch
        for counters in fit_loop["epoch_progress"].values():
            counters["completed"] = counters["processed"]
        batch_progress = fit_loop["epoch_loop.batch_progress"]
        batch_progress["current"] = dict.fromkeys(batch_progress["current"], 0)
        batch_progress["is_last_batch"] = False
