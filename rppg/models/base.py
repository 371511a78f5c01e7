"""The capabilities that code outside `models/` queries instead of testing a model's type."""

from typing import Any, ClassVar

from torch import nn


class BaseModel(nn.Module):
    """The base of `RateModel` and `WaveformModel`, from which the architectures derive.

    Attributes:
        outputs_waveform: the output is a BVP waveform, not a heart rate.
        outputs_distribution: the estimate's `profile` is a probability distribution over the heart
            rate, so tracking, confidence intervals and abstention apply.
        outputs_mixture: the estimate also has the components that `loss=likelihood` scores:
            `log_weights`, `centres_bpm`, `scales_bpm` and `power_fractions`, each (batch, bins).
        supports_waveform_protocols: a published waveform protocol can score the model's output
            or, for a rate model, its input BVP.
    """

    outputs_waveform: ClassVar[bool] = False
    outputs_distribution: ClassVar[bool] = False
    outputs_mixture: ClassVar[bool] = False
    supports_waveform_protocols: ClassVar[bool] = False

    @property
    def attention_branches(self) -> tuple[str, ...]:
        """The `branch` values that `WaveformModel.compute_attention_maps` accepts."""
        return ()

    def get_learned_values(self) -> list[dict[str, Any]]:
        """Return the rows of a table of interpretable parameters; none by default."""
        return []
