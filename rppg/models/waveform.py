"""The base class of models that estimate a BVP waveform from a video clip."""

from typing import ClassVar, cast

from torch import Tensor

from rppg.errors import UserError
from rppg.models.base import BaseModel
from rppg.models.validation import validate_multiple
from rppg.preprocessing.extractors.crops import RATIO_EPSILON
from rppg.preprocessing.inputs.clips import ClipInputSpec
from rppg.preprocessing.inputs.spec import validate_band


def normalise_video(video: Tensor, statistics: Tensor, normalisation: str) -> Tensor:
    """Normalise each clip with the statistics of its recording.

    Args:
        video: uint8 (batch, frames, height, width, channels).
        statistics: (batch, 4), from `ResampledVideo.statistics`.
        normalisation: raw, standardised, diff_standardised or diff_normalised.

    Returns:
        (batch, channels, frames, height, width), in channels-last memory format. A `diff_`
        normalisation returns one frame fewer.
    """
    mean, sd, difference_sd, ratio_sd = statistics.T[..., None, None, None, None]
    frames = video.float()
    if normalisation == "standardised":
        frames = (frames - mean) / sd
    elif normalisation == "diff_standardised":
        frames = frames.diff(dim=1) / difference_sd
    elif normalisation == "diff_normalised":
        frames = frames.diff(dim=1) / ((frames[:, 1:] + frames[:, :-1] + RATIO_EPSILON) * ratio_sd)
    return frames.permute(0, 4, 1, 2, 3)


class WaveformModel(BaseModel):
    """A subclass implements `estimate`. Augmentation runs between `represent` and `estimate`.

    Attributes:
        input: the spec of the clips that the model takes, built from the constructor's arguments.
        needs: values for the optional fields of `ClipInputSpec`, such as `reads_imu`.
    """

    outputs_waveform = True
    supports_waveform_protocols = True
    needs: ClassVar[dict[str, bool]] = {}

    def __init__(
        self,
        clip_frames: int,
        fps: float,
        size_px: tuple[int, int],
        channels: int,
        normalisation: str,
        band_bpm: tuple[float, float],
    ) -> None:
        super().__init__()
        size = cast("tuple[int, int]", tuple(size_px))  # a config passes a list
        self.input = ClipInputSpec(
            clip_frames, fps, size, channels, normalisation, validate_band(band_bpm), **self.needs
        )

    def represent(self, video: Tensor, statistics: Tensor) -> Tensor:
        """Return features (batch, channels, clip_frames, height, width); see `normalise_video`."""
        features = normalise_video(video, statistics, self.input.normalisation)
        return features.diff(dim=2) if self.input.reads_steps else features

    def estimate(self, features: Tensor) -> Tensor:
        """Return the waveform (batch, clip_frames). With `reads_imu`, also takes `imu`."""
        raise NotImplementedError

    def forward(self, video: Tensor, statistics: Tensor, **auxiliary_inputs: Tensor) -> Tensor:
        return self.estimate(self.represent(video, statistics), **auxiliary_inputs)

    def compute_attention_maps(self, features: Tensor, branch: str | None = None) -> list[Tensor]:
        """Return one spatial attention map (batch, height, width) per layer; none by default.

        `branch` is one of `attention_branches`, or None for the model's default.
        """
        return []

    def validate_clip_size(
        self, frame_multiple: int = 1, size_multiple_px: int = 1, min_size_px: int = 1
    ) -> None:
        """Raise `UserError` unless `self.input` has a size that the architecture supports."""
        validate_multiple("model.clip_frames", self.input.clip_frames, frame_multiple)
        size_px = self.input.size_px
        is_divisible = not any(side_px % size_multiple_px for side_px in size_px)
        if min(size_px) < max(min_size_px, size_multiple_px) or not is_divisible:
            requirement = (
                f"a positive multiple of {size_multiple_px}"
                if size_multiple_px > 1
                else f"{min_size_px} or more"
            )
            raise UserError(f"model.size_px is {list(size_px)}; each side must be {requirement}.")
