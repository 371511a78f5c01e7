"""The input of a rate model: a recording as overlapping 10 s windows."""

from dataclasses import dataclass, field

import numpy as np

from rppg.preprocessing.inputs.spec import InputSpec

# Stored in the `reason` column.
REASON_NO_FACE, REASON_FLAT_SIGNAL = "no face or no frames", "flat signal"
EXAMPLE_CYCLE_COUNT = 12  # 72 bpm


@dataclass(frozen=True)
class WindowInputs:
    """The inputs of all windows of one recording.

    Attributes:
        pulse: (windows, rois, ..., samples) float32 BVP or raw RGB traces, depending on the input
            spec; zeros where an ROI is missing.
        mask: (windows, rois), true where an ROI is valid throughout the window.
        reason: (windows,), why a window cannot have an estimate; empty if it can.
        auxiliary_inputs: the model's other inputs by name, each (windows, ...).
    """

    pulse: np.ndarray
    mask: np.ndarray
    reason: np.ndarray
    auxiliary_inputs: dict[str, np.ndarray] = field(default_factory=dict)

    def select_windows(self, indices: np.ndarray | int) -> dict[str, np.ndarray]:
        """Return the arguments of a model's `forward` for the windows at `indices`."""
        inputs = {"pulse": self.pulse, "mask": self.mask} | self.auxiliary_inputs
        return {name: values[indices] for name, values in inputs.items()}


type WindowInputSpec = InputSpec[WindowInputs]


def select_reasons(is_missing: np.ndarray, is_flat: np.ndarray) -> np.ndarray:
    """Return `WindowInputs.reason` from two masks (windows,); `is_missing` takes precedence."""
    return np.select([is_missing, is_flat], [REASON_NO_FACE, REASON_FLAT_SIGNAL], "")


def sample_noisy_sinusoid(generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Return example windows: a unit sinusoid along the last axis, plus standard normal noise."""
    phase = np.linspace(0, 2 * np.pi * EXAMPLE_CYCLE_COUNT, shape[-1])
    return np.sin(phase) + generator.standard_normal(shape)
