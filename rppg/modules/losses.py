"""Losses for conf/loss. Each returns a scalar mean over the batch."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from rppg.datamodules.spectra import filter_waveforms, find_peak_bins
from rppg.dsp.postprocess import estimate_fft_rate_bpm, estimate_welch_rate_bpm
from rppg.models.rate import Estimate

CLASSES_BPM = range(45, 150)  # the heart rates that are the classes of the spectral cross-entropy
KL_SIGMA_BINS = 3.0
TOOLBOX_BAND_HZ = (0.6, 3.3)
PHYSFORMER_BAND_HZ = (0.5, 3.0)
FOCUS_RADIUS_BPM = 5.0  # power this close to the reference counts in the `focus` term
RANGE_MARGIN_RATIO = 1.1  # widens `RateLikelihood.range_bpm` at both ends


class WaveformLoss(nn.Module):
    """The base class of losses between a `prediction` and a `label`, both (batch, frames).

    Attributes:
        fps: the frame rate of the waveforms.
        differenced: whether the waveforms are first differences.
        epoch: the current training epoch, for a loss that changes during training.
    """

    epoch = 0

    def __init__(self, fps: float, differenced: bool) -> None:
        super().__init__()
        self.fps, self.differenced = fps, differenced


class NegativePearson(WaveformLoss):
    """One minus the mean Pearson correlation of the clips."""

    def forward(self, prediction: Tensor, label: Tensor) -> Tensor:
        return 1 - compute_pearson_r(prediction, label)


class StandardisedMSE(WaveformLoss):
    """egoPPG's loss: the MSE after standardising each argument over the whole batch."""

    def forward(self, prediction: Tensor, label: Tensor) -> Tensor:
        return nn.functional.mse_loss(_standardise_batch(prediction), _standardise_batch(label))


class Hybrid(WaveformLoss):
    """RhythmFormer's weighted sum of negative Pearson, spectral cross-entropy and KL divergence.

    The divergence compares two peak positions, so it has no gradient. It affects only the logged
    loss, and therefore the selection of the best epoch.
    """

    def __init__(self, fps: float, differenced: bool, weights: tuple[float, float, float]) -> None:
        super().__init__(fps, differenced)
        self.weights = weights

    def compute_terms(self, prediction: Tensor, label: Tensor) -> list[Tensor]:
        """Return the three unweighted terms."""
        frequencies_hz, label_bins = find_peak_bins(label, self.fps, self.differenced)
        _, predicted_bins = find_peak_bins(prediction, self.fps, self.differenced)
        spectrum = compute_normalised_spectrum(_centre_clips(prediction), self.fps)
        cross_entropy = _compute_cross_entropy(spectrum, 60 * frequencies_hz[label_bins])
        label_density, predicted_density = (
            _compute_gaussians(bins, len(frequencies_hz), KL_SIGMA_BINS)
            for bins in (label_bins, predicted_bins)
        )
        divergence = (label_density * np.log(label_density / predicted_density)).sum(axis=1).mean()
        negative_pearson = 1 - compute_pearson_r(prediction, label)
        return [negative_pearson, cross_entropy, label.new_tensor(divergence)]

    def forward(self, prediction: Tensor, label: Tensor) -> Tensor:
        return torch.stack(self.compute_terms(prediction, label)) @ label.new_tensor(self.weights)


class ToolboxHybrid(WaveformLoss):
    """rPPG-Toolbox's variant of `Hybrid`: no divergence, and the label's heart rate from an FFT."""

    def __init__(self, fps: float, differenced: bool, weights: tuple[float, float]) -> None:
        super().__init__(fps, differenced)
        self.weights = weights

    def forward(self, prediction: Tensor, label: Tensor) -> Tensor:
        filtered_label = filter_waveforms(label, self.fps, self.differenced, TOOLBOX_BAND_HZ)
        rates_bpm = estimate_fft_rate_bpm(filtered_label, self.fps, TOOLBOX_BAND_HZ)
        spectrum = compute_normalised_spectrum(_centre_clips(prediction), self.fps)
        cross_entropy = _compute_cross_entropy(spectrum, rates_bpm)
        terms = [1 - compute_pearson_r(prediction, label), cross_entropy]
        return torch.stack(terms) @ label.new_tensor(self.weights)


class LabelDistribution(WaveformLoss):
    """PhysFormer's loss: negative Pearson, plus a spectral cross-entropy and KL divergence.

    Args:
        classes_bpm: [start, stop) of the integer heart rates that are the spectrum's classes.
        early_weights: the weights of the temporal and the spectral terms before `late_from_epoch`.
        late_weights: the same weights from that epoch on.
        centre_clips: subtract each clip's mean. If false, as in egoPPG, subtract the batch's mean.
    """

    def __init__(
        self,
        fps: float,
        differenced: bool,
        classes_bpm: tuple[int, int],
        early_weights: tuple[float, float],
        late_weights: tuple[float, float],
        late_from_epoch: int,
        centre_clips: bool,
    ) -> None:
        super().__init__(fps, differenced)
        self.classes_bpm, self.centre_clips = range(*classes_bpm), centre_clips
        self.early_weights, self.late_weights = early_weights, late_weights
        self.late_from_epoch = late_from_epoch

    def forward(self, prediction: Tensor, label: Tensor) -> Tensor:
        rates_bpm = estimate_welch_rate_bpm(
            label.cpu().double().numpy(), self.fps, PHYSFORMER_BAND_HZ
        )
        centred = _centre_clips(prediction) if self.centre_clips else prediction - prediction.mean()
        spectrum = compute_normalised_spectrum(centred, self.fps, self.classes_bpm)
        class_indices = _to_class_indices(rates_bpm, self.classes_bpm)
        label_density = _compute_gaussians(class_indices, len(self.classes_bpm), 1.0)
        divergence = nn.functional.kl_div(
            spectrum.log_softmax(dim=1), label.new_tensor(label_density), reduction="batchmean"
        )
        spectral_loss = _compute_cross_entropy(spectrum, rates_bpm, self.classes_bpm) + divergence
        temporal_loss = 1 - compute_pearson_r(prediction, label)
        is_late = self.epoch >= self.late_from_epoch
        temporal_weight, spectral_weight = self.late_weights if is_late else self.early_weights
        return temporal_weight * temporal_loss + spectral_weight * spectral_loss


class RateLikelihood(nn.Module):
    """The negative log density of the reference heart rate under a mixture of logistics.

    Minimising it also calibrates the width of the distribution.

    Attributes:
        focus: the weight of a second term, the negative log of the fraction of the combined BVP's
            power near the reference. That term trains the ROI reliability weights directly, and
            needs no PPG waveform that is synchronised with the video.
        range_bpm: components centred outside this range are masked. Training sets it to the range
            of its labels. A component outside is never the target, so the network would learn
            to suppress those rates, which it can infer from the width of the spectral peaks.
    """

    range_bpm = (0.0, math.inf)

    def __init__(self, focus: float) -> None:
        super().__init__()
        self.focus = focus

    def forward(self, estimate: Estimate, reference_bpm: Tensor) -> Tensor:
        """Score `reference_bpm` (batch,) under the (batch, components) entries of `estimate`."""
        centres_bpm, scales_bpm = estimate["centres_bpm"], estimate["scales_bpm"]
        errors_bpm = reference_bpm[:, None] - centres_bpm
        z = errors_bpm / scales_bpm
        log_densities = -z - 2 * nn.functional.softplus(-z) - scales_bpm.log()
        low_bpm, high_bpm = self.range_bpm
        is_outside = (centres_bpm < low_bpm / RANGE_MARGIN_RATIO) | (
            centres_bpm > high_bpm * RANGE_MARGIN_RATIO
        )
        log_weights = estimate["log_weights"].masked_fill(is_outside, -1e4).log_softmax(dim=-1)
        log_likelihood = (log_weights + log_densities).logsumexp(dim=-1)
        is_near = errors_bpm.abs() < FOCUS_RADIUS_BPM
        near_fraction = (estimate["power_fractions"] * is_near).sum(dim=-1)
        return -(log_likelihood + self.focus * (near_fraction + 0.02).log()).mean()


def compute_pearson_r(prediction: Tensor, label: Tensor) -> Tensor:
    """Return the mean Pearson r of clips (batch, frames). A constant clip has r = 0."""
    return nn.functional.cosine_similarity(_centre_clips(prediction), _centre_clips(label)).mean()


def compute_normalised_spectrum(
    waveforms: Tensor, fps: float, classes_bpm: range = CLASSES_BPM
) -> Tensor:
    """Return the Hann-windowed power of `waveforms` (batch, frames) at each of `classes_bpm`.

    Returns:
        (batch, classes); each row sums to 1.
    """
    frame_count = waveforms.shape[1]
    tapered = waveforms * torch.hann_window(frame_count, False, device=waveforms.device)
    phase = 2 * math.pi / (60 * fps) * np.outer(np.arange(frame_count), classes_bpm)
    basis = waveforms.new_tensor(np.stack([np.cos(phase), np.sin(phase)]))
    power = (tapered @ basis).square().sum(dim=0)
    return power / power.sum(dim=1, keepdim=True).clamp(min=1e-12)


def _centre_clips(waveforms: Tensor) -> Tensor:
    return waveforms - waveforms.mean(dim=1, keepdim=True)


def _standardise_batch(waveforms: Tensor) -> Tensor:
    return (waveforms - waveforms.mean()) / waveforms.std().clamp(min=1e-8)


def _to_class_indices(rates_bpm: np.ndarray, classes_bpm: range) -> np.ndarray:
    """Clip rates outside `classes_bpm`, on which the reference implementations fail."""
    return (rates_bpm.astype(int) - classes_bpm.start).clip(0, len(classes_bpm) - 1)


def _compute_cross_entropy(
    spectrum: Tensor, rates_bpm: np.ndarray, classes_bpm: range = CLASSES_BPM
) -> Tensor:
    """As in the reference implementations, the normalised `spectrum` is treated as logits."""
    class_indices = torch.from_numpy(_to_class_indices(rates_bpm, classes_bpm))
    return nn.functional.cross_entropy(spectrum, class_indices.to(spectrum.device))


def _compute_gaussians(centre_bins: np.ndarray, bin_count: int, sigma_bins: float) -> np.ndarray:
    """Return a normal density (batch, bins) around each of `centre_bins`, at least 1e-15."""
    distances = (np.arange(bin_count) - centre_bins[:, None]) / sigma_bins
    return np.maximum(np.exp(-(distances**2) / 2) / (sigma_bins * math.sqrt(2 * math.pi)), 1e-15)
