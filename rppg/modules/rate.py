"""Supervised training of a model that predicts a heart rate."""

import torch
from torch import Tensor

from rppg.datamodules.batch import Batch
from rppg.models.rate import RateModel
from rppg.modules.base import RMSE_METRIC, RPPGModule
from rppg.modules.losses import RateLikelihood


class RateModule(RPPGModule):
    """Compares the estimate with the target `hr_bpm`, and logs `mae_bpm`."""

    model: RateModel
    model_class = RateModel

    def on_fit_start(self) -> None:
        if isinstance(self.loss, RateLikelihood) and (datamodule := self.rppg_datamodule):
            self.loss.range_bpm = datamodule.rate_range_bpm

    def compute_loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        inputs = dict(batch["inputs"])
        with torch.autocast(self.device.type, enabled=False):
            features = self.model.represent(inputs.pop("pulse"))
            augmented = self.augment_features(batch, features, inputs)
        estimate = self.model.estimate(augmented["features"], **augmented["auxiliary_inputs"])
        hr_bpm, reference_bpm = estimate["hr_bpm"], augmented["targets"]["hr_bpm"]
        prediction = estimate if isinstance(self.loss, RateLikelihood) else hr_bpm
        loss = self.loss(prediction, reference_bpm)
        errors_bpm = hr_bpm - reference_bpm
        metrics = {"mae_bpm": errors_bpm.abs().mean()}
        if self.requires_rmse:
            metrics[RMSE_METRIC] = errors_bpm.square().mean()
        return loss, metrics
