"""The batches that DataLoaders yield and that augmentations transform."""

from typing import TypedDict

from torch import Tensor


class Batch(TypedDict):
    """A collated batch. The first axis of every tensor is the batch axis.

    Attributes:
        inputs: the keyword arguments of the model's `forward`.
        targets: the labels by name: `hr_bpm` (batch,) for windows, `ppg` (batch, frames) for clips.
        recording_index: (batch,) indices into `RPPGDataModule.recordings` of the batch's split.
        start_s: (batch,) the start of each sample, from the first frame of its recording.
        is_extra: (batch,) true for the duplicates that `extra_fraction` adds to an epoch.
    """

    inputs: dict[str, Tensor]
    targets: dict[str, Tensor]
    recording_index: Tensor
    start_s: Tensor
    is_extra: Tensor


class FeatureBatch(TypedDict):
    """A batch between a model's `represent` and `estimate`.

    Attributes:
        features: the output of `represent`.
        auxiliary_inputs: the keyword arguments of `estimate`, such as `mask` or `imu`.
        targets: as in `Batch`.
        is_extra: as in `Batch`.
    """

    features: Tensor
    auxiliary_inputs: dict[str, Tensor]
    targets: dict[str, Tensor]
    is_extra: Tensor
