"""Readouts: from features along the rate axis, (batch, channels, bins), to a heart rate."""

from dataclasses import dataclass

from torch import Tensor, nn

from rppg.errors import UserError
from rppg.models.rate import Estimate, rate_axis
from rppg.models.validation import validate_choice

CONV_CHANNELS = 32
HIDDEN_UNITS = 64


@dataclass(frozen=True)
class FeatureShape:
    """The backbone's output, whose `n_bins` bins are evenly spaced across `band_bpm`."""

    channels: int
    n_bins: int
    band_bpm: tuple[float, float]


def _validate_dropout(dropout: float) -> None:
    if not 0 <= dropout < 1:
        raise UserError(f"readout.dropout is {dropout}; it must be at least 0 and less than 1.")


def _build_input_block(shape: FeatureShape, conv1d: bool, dropout: float) -> tuple[nn.Module, int]:
    """Return a readout's first block, which is the identity unless `conv1d`, and its channels."""
    if not conv1d:
        return nn.Identity(), shape.channels
    conv = nn.Conv1d(shape.channels, CONV_CHANNELS, 5, padding="same")
    return nn.Sequential(conv, nn.ReLU(), nn.Dropout(dropout)), CONV_CHANNELS


class SoftArgmax(nn.Module):
    """Scores each bin. The heart rate is the expectation under the softmax of the scores."""

    def __init__(
        self, shape: FeatureShape, conv1d: bool, dropout: float, temperature: float
    ) -> None:
        super().__init__()
        if temperature <= 0:
            raise UserError(f"readout.temperature is {temperature}; it must be above 0.")
        _validate_dropout(dropout)
        self.band_bpm = shape.band_bpm
        self.temperature = temperature
        self.conv, channels = _build_input_block(shape, conv1d, dropout)
        self.score = nn.Conv1d(channels, 1, 3, padding="same")

    def forward(self, features: Tensor) -> Estimate:
        # Float32, and no matrix product for autocast to reduce: bfloat16 resolves only 0.5 bpm.
        profile = (self.score(self.conv(features))[:, 0].float() / self.temperature).softmax(-1)
        return {"hr_bpm": (profile * rate_axis(self.band_bpm, profile)).sum(-1), "profile": profile}


class Regression(nn.Module):
    """Reduces the rate axis and regresses the heart rate with a two-layer perceptron.

    Args:
        reduce: mean, max or flatten.
        bounded: map the output into the band with a sigmoid.
        centred: unless `bounded`, add the band's midpoint, so the initial output is not 0 bpm.
    """

    def __init__(
        self,
        shape: FeatureShape,
        conv1d: bool,
        dropout: float,
        reduce: str,
        bounded: bool = False,
        centred: bool = True,
    ) -> None:
        super().__init__()
        reductions = {
            "mean": nn.AdaptiveAvgPool1d(1),
            "max": nn.AdaptiveMaxPool1d(1),
            "flatten": nn.Identity(),
        }
        validate_choice("readout.reduce", reduce, reductions)
        _validate_dropout(dropout)
        self.band_bpm = shape.band_bpm
        self.bounded = bounded
        self.centred = centred
        is_flattened = reduce == "flatten"
        self.conv, channels = _build_input_block(shape, conv1d, 0 if is_flattened else dropout)
        self.regress = nn.Sequential(
            reductions[reduce],
            nn.Flatten(),
            nn.Linear(channels * (shape.n_bins if is_flattened else 1), HIDDEN_UNITS),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(HIDDEN_UNITS, 1),
        )

    def forward(self, features: Tensor) -> Estimate:
        output = self.regress(self.conv(features))[:, 0].float()
        low_bpm, high_bpm = self.band_bpm
        if self.bounded:
            return {"hr_bpm": low_bpm + (high_bpm - low_bpm) * output.sigmoid()}
        return {"hr_bpm": output + self.centred * (low_bpm + high_bpm) / 2}
