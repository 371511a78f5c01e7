"""The base LightningModule: optimisation and metric logging around a subclass's objective."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, cast

from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torchmetrics import MeanMetric

from rppg.datamodules.augmentation import Augmentation
from rppg.datamodules.base import RPPGDataModule
from rppg.datamodules.batch import Batch, FeatureBatch
from rppg.errors import UserError
from rppg.models.factory import Model

type OptimizerFactory = Callable[[Iterator[nn.Parameter]], Optimizer]
type SchedulerFactory = Callable[[Optimizer, int], LRScheduler]

RMSE_METRIC = "rmse_bpm"


class RootMeanMetric(MeanMetric):
    """The square root of a weighted mean, which turns per-batch MSEs into an epoch's RMSE."""

    def compute(self) -> Tensor:
        return super().compute().cpu().double().sqrt()


class RPPGModule(LightningModule):
    """Trains `model` on the objective that a subclass defines in `compute_loss`.

    The epoch means of the loss and of each metric are logged as `train_<name>` and `val_<name>`.

    Args:
        create_optimizer: called with the parameters of `model`.
        create_scheduler: called with the optimizer and the total number of optimizer steps. The
            scheduler steps after every optimizer step, or after every epoch if it is a
            `ReduceLROnPlateau`.
        augmentation: applied to training batches by `augment_features`.
        monitor: the validation metric for `ReduceLROnPlateau`, without the `val_` prefix.

    Attributes:
        model_class: the base class that the objective requires of `model`.
    """

    model_class: ClassVar[type[nn.Module]] = nn.Module

    def __init__(
        self,
        model: Model,
        loss: nn.Module,
        create_optimizer: OptimizerFactory,
        create_scheduler: SchedulerFactory,
        augmentation: Augmentation | None = None,
        monitor: str = "loss",
    ) -> None:
        super().__init__()
        if not isinstance(model, self.model_class):
            raise UserError(
                f"{type(self).__name__} trains a {self.model_class.__name__}, but the model is a "
                f"{type(model).__name__}. Use module=auto, or choose another model."
            )
        self.model, self.loss = model, loss
        self.create_optimizer, self.create_scheduler = create_optimizer, create_scheduler
        self.augmentation, self.monitor = augmentation, monitor
        self.epoch_metrics = nn.ModuleDict()

    def compute_loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the loss and further metrics by name, each a scalar mean over `batch`.

        The metric `rmse_bpm` must hold the mean squared error. Its root is taken once per epoch.
        """
        raise NotImplementedError

    @property
    def requires_rmse(self) -> bool:
        """Whether `compute_loss` must return `rmse_bpm` for the current batch."""
        return not self.training and self.monitor == RMSE_METRIC

    @property
    def rppg_datamodule(self) -> RPPGDataModule | None:
        """The trainer's DataModule, or None if `Trainer.fit` received other data."""
        datamodule = getattr(self.trainer, "datamodule", None)
        return datamodule if isinstance(datamodule, RPPGDataModule) else None

    def augment_features(
        self, batch: Batch, features: Tensor, auxiliary_inputs: dict[str, Tensor]
    ) -> FeatureBatch:
        """Combine the model's `features` with the targets of `batch`, augmented in training."""
        feature_batch = FeatureBatch(
            features=features,
            auxiliary_inputs=auxiliary_inputs,
            targets=batch["targets"],
            is_extra=batch["is_extra"],
        )
        if self.training and self.augmentation:
            return self.augmentation(feature_batch, self.model.input)
        return feature_batch

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self._run_step("train", batch, batch_idx)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self._run_step("val", batch, batch_idx)

    def on_train_epoch_start(self) -> None:
        # Lightning would keep the previous `val_*` values through an epoch without validation.
        self.trainer.callback_metrics.clear()

    def on_train_epoch_end(self) -> None:
        if isinstance(scheduler := self.lr_schedulers(), ReduceLROnPlateau):
            metrics = self.trainer.callback_metrics
            scheduler.step(float(metrics.get(f"val_{self.monitor}", metrics["train_loss"])))

    def lr_scheduler_step(self, scheduler: Any, metric: Any | None) -> None:
        # Lightning steps `ReduceLROnPlateau` after the epoch's checkpoint is written, so a resumed
        # run would miss that step. `on_train_epoch_end` steps it before the checkpoint.
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = self.create_optimizer(self.model.parameters())
        scheduler = self.create_scheduler(optimizer, int(self.trainer.estimated_stepping_batches))
        if isinstance(scheduler, ReduceLROnPlateau):
            # Lightning requires a logged `monitor`, although `lr_scheduler_step` ignores its value.
            return {"optimizer": optimizer, "lr_scheduler": scheduler, "monitor": "train_loss"}
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def _run_step(self, stage: str, batch: Batch, batch_index: int) -> Tensor:
        loss, metrics = self.compute_loss(batch)
        if not loss.isfinite():
            raise UserError(
                f"The loss is not finite in epoch {self.current_epoch}, {stage} batch "
                f"{batch_index}: {self._describe_samples(stage, batch)}. Try a lower optimizer.lr."
            )
        for name, value in {"loss": loss, **metrics}.items():
            self._log_epoch_mean(stage, name, value, len(batch["start_s"]))
        return loss

    def _log_epoch_mean(self, stage: str, name: str, value: Tensor, sample_count: int) -> None:
        key = f"{stage}_{name}"
        if key not in self.epoch_metrics:
            metric_class = RootMeanMetric if name == RMSE_METRIC else MeanMetric
            self.epoch_metrics[key] = metric_class().to(self.device)
        metric = cast(MeanMetric, self.epoch_metrics[key])
        metric.update(value.detach(), sample_count)
        # `logger=False`: W&B receives these values as rows of the history, also after a resume.
        self.log(
            key,
            metric,
            on_step=False,
            on_epoch=True,
            logger=False,
            metric_attribute=f"epoch_metrics.{key}",
        )

    def _describe_samples(self, stage: str, batch: Batch) -> str:
        datamodule = self.rppg_datamodule
        names = [
            datamodule.recordings[stage][index].name if datamodule else f"recording {index}"
            for index in batch["recording_index"].tolist()
        ]
        starts_s = batch["start_s"].tolist()
        return ", ".join(
            f"{name} at {start_s:g} s" for name, start_s in zip(names, starts_s, strict=True)
        )
