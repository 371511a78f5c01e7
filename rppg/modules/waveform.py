"""Supervised training of a model that predicts a BVP waveform."""

import numpy as np
import torch
from torch import Tensor

from rppg.datamodules.batch import Batch
from rppg.datamodules.spectra import filter_waveforms
from rppg.dsp.postprocess import estimate_welch_rate_bpm
from rppg.models.waveform import WaveformModel
from rppg.modules.base import RMSE_METRIC, RPPGModule
from rppg.modules.losses import WaveformLoss, compute_pearson_r


class WaveformModule(RPPGModule):
    """Compares the predicted waveform with the target `ppg`, and logs `pearson_r`."""

    model: WaveformModel
    model_class = WaveformModel

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        if isinstance(self.loss, WaveformLoss):
            self.loss.epoch = self.current_epoch

    def compute_loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        inputs = dict(batch["inputs"])
        with torch.autocast(self.device.type, enabled=False):
            features = self.model.represent(inputs.pop("video"), inputs.pop("statistics"))
            augmented = self.augment_features(batch, features, inputs)
        del features  # after augmentation, this would keep a second copy of the video in memory
        waveform = self.model.estimate(augmented["features"], **augmented["auxiliary_inputs"])
        waveform, label = waveform.float(), augmented["targets"]["ppg"]
        with torch.autocast(self.device.type, enabled=False):
            loss = self.loss(waveform, label)
            metrics = {"pearson_r": compute_pearson_r(waveform, label)}
        if self.requires_rmse:
            errors_bpm = self._estimate_rates_bpm(waveform) - self._estimate_rates_bpm(label)
            metrics[RMSE_METRIC] = label.new_tensor(np.square(errors_bpm).mean())
        return loss, metrics

    def _estimate_rates_bpm(self, waveforms: Tensor) -> np.ndarray:
        spec = self.model.input
        band_hz = spec.band_bpm[0] / 60, spec.band_bpm[1] / 60
        filtered_waveforms = filter_waveforms(waveforms, spec.fps, spec.is_differenced, band_hz)
        return estimate_welch_rate_bpm(filtered_waveforms, spec.fps, band_hz)
