"""The Morlet scalogram of `pywt.cwt`, as a batched layer."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn

from rppg.dsp.wavelets import compute_morlet_kernels
from rppg.preprocessing.timeline import BVP_HZ, BVP_WINDOW_SAMPLES

N_BINS = 300  # along the heart rate axis
N_STEPS = 100  # along the time axis
# Signals per inverse FFT. On a CPU, more than 2 exceed the cache and take four times as long.
CPU_CHUNK_SIZE, ACCELERATOR_CHUNK_SIZE = 2, 256


class Scalogram(nn.Module):
    """BVP (..., 600 samples at 60 Hz) → magnitudes (..., 300 ascending rates, 100 time steps).

    Args:
        band_bpm: the first and the last of the evenly spaced rates.
        precision: the argument of `pywt.cwt`.
    """

    frequency_responses: Tensor
    kernels: Tensor

    def __init__(self, band_bpm: tuple[float, float], precision: int = 12) -> None:
        super().__init__()
        kernels = compute_morlet_kernels(band_bpm, N_BINS, BVP_HZ, precision)
        radius = kernels.shape[1] // 2
        # With this length, the circular convolution does not wrap around into the window.
        min_length = max(BVP_WINDOW_SAMPLES + radius, 2 * radius + 1)
        self.fft_length = 64 * next_fast_len(math.ceil(min_length / 64), real=True)
        padded = np.pad(kernels, [(0, 0), (0, self.fft_length - 2 * radius - 1)])
        responses = torch.from_numpy(np.fft.rfft(np.roll(padded, -radius, axis=1)))
        self.register_buffer(
            "frequency_responses", torch.view_as_real(responses).float(), persistent=False
        )
        self.register_buffer("kernels", torch.from_numpy(kernels).float().flip(1), persistent=False)

    def forward(self, pulse: Tensor) -> Tensor:
        # A matrix product averages each time step's samples four times as fast as pooling does.
        samples_per_step = BVP_WINDOW_SAMPLES // N_STEPS
        weights = self.kernels.new_full((samples_per_step,), N_STEPS / BVP_WINDOW_SAMPLES)
        signals = pulse.reshape(-1, 1, BVP_WINDOW_SAMPLES).float()
        magnitudes = [
            coefficients.abs().reshape(-1, samples_per_step) @ weights
            for coefficients in self._iterate_coefficients(signals)
        ]
        return torch.cat(magnitudes).reshape(*pulse.shape[:-1], N_BINS, N_STEPS)

    def _iterate_coefficients(self, signals: Tensor) -> Iterator[Tensor]:
        """Yield the wavelet coefficients (signals, N_BINS, samples) of each chunk of `signals`."""
        if torch.compiler.is_exporting():  # ONNX has no complex numbers
            yield nn.functional.conv1d(signals, self.kernels[:, None], padding="same")
            return
        responses = torch.view_as_complex(self.frequency_responses.float())
        chunk_size = CPU_CHUNK_SIZE if signals.is_cpu else ACCELERATOR_CHUNK_SIZE
        for spectra in torch.fft.rfft(signals, self.fft_length).split(chunk_size):
            yield torch.fft.irfft(spectra * responses, self.fft_length)[..., :BVP_WINDOW_SAMPLES]


def standardise_scalograms(scalograms: Tensor) -> Tensor:
    """Scale each (rates, time steps) matrix to zero mean and unit variance. Zeros stay zeros."""
    return nn.functional.layer_norm(scalograms, scalograms.shape[-2:], eps=1e-12)
