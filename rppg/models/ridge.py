"""Ridge: from the RGB traces of any number of ROIs to a distribution over the heart rate.

Candidate BVPs are summed with learned reliability weights. The spectra of the sums lie on a
logarithmic rate axis, along which the network is convolutional: it is equivariant to the heart
rate, and harmonics lie at fixed offsets. Each bin outputs one component of a logistic mixture: a
centre, a scale and a weight.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.signal.windows import tukey
from torch import Tensor, nn

from rppg.errors import UserError
from rppg.models.layers.pulse_candidates import (
    DIFFERENCE_COUNT,
    EPSILON,
    INTENSITY_OFFSET,
    QUALITY_FEATURE_COUNT,
    PulseCandidates,
    compute_power,
    compute_tapered_basis,
)
from rppg.models.rate import Estimate, RateModel, average_rois, compute_quantile
from rppg.models.validation import validate_minimum
from rppg.preprocessing.inputs.rgb_traces import RGB_TRACE_HZ, RGBTraceInputSpec
from rppg.preprocessing.inputs.spec import validate_band

BINS_PER_OCTAVE = 32
HARMONIC_RATIOS = (1, 2, 3, 1 / 2, 2 / 3)  # a bin is scored with the features at these multiples
GLOBAL_SUM_COUNT = 4  # weighted sums over all ROIs and projections
DETAILED_SUM_COUNT = 2  # the first sums are also analysed with several tapers
PROFILE_STEP_BPM = 0.25
PRIOR_LOG_SD = 0.3  # standard deviation of the log heart rate in the population


class ReliabilityWeights(nn.Module):
    """Computes the weights of the global sums, and of one sum over ROIs per projection."""

    def __init__(self, projection_count: int, width: int) -> None:
        super().__init__()
        feature_count = projection_count * QUALITY_FEATURE_COUNT + 6  # 3 relative, 3 absolute RGB
        # The per-ROI encoder. Its attribute name is a state_dict key.
        self.own = nn.Sequential(nn.Linear(feature_count, width), nn.GELU())
        self.scores = nn.Sequential(
            nn.Linear(2 * width, width),
            nn.GELU(),
            nn.Linear(width, projection_count * (GLOBAL_SUM_COUNT + 1)),
        )

    def forward(self, quality: Tensor, log_colours: Tensor, mask: Tensor) -> Tensor:
        """Return logits (batch, GLOBAL_SUM_COUNT + 1, rois, projections).

        With zero scores, the logits give inverse-variance weights.

        Args:
            quality: (batch, rois, projections, features), from `PulseCandidates`.
            log_colours: (batch, rois, 3), the logarithm of each ROI's mean RGB.
        """
        # The difference from the mean colour separates hair and background from skin.
        relative_colours = log_colours - average_rois(log_colours, mask)[:, None]
        features = [quality.flatten(2) / 3, 3 * relative_colours, log_colours - 4.5]
        embeddings = self.own(torch.cat(features, dim=-1))
        context = average_rois(embeddings, mask)[:, None].expand_as(embeddings)
        scores = self.scores(torch.cat([embeddings, context], dim=-1))
        scores = scores.unflatten(2, (GLOBAL_SUM_COUNT + 1, -1))
        return 3 * scores.transpose(1, 2) - quality[:, None, :, :, 0]


class SpectralFeatures(nn.Module):
    """Features of the summed signals at each of `rates_bpm`, independent of the absolute rate."""

    basis: Tensor
    multitaper_basis: Tensor  # 3 Tukey tapers, their 3 derivatives, and 3 half-window tapers
    octave_average: Tensor
    bins_per_radian: Tensor

    def __init__(self, rates_bpm: np.ndarray, sum_count: int) -> None:
        super().__init__()
        tapers = [tukey(DIFFERENCE_COUNT, alpha) for alpha in (0.5, 1.0, 0.15)]
        half_taper = 2 * np.pad(np.hanning(150), (0, DIFFERENCE_COUNT - 150))
        half_tapers = [np.roll(half_taper, start) for start in (0, 75, 149)]
        all_tapers = [*tapers, *map(np.gradient, tapers), *half_tapers]
        octave_average = uniform_filter1d(
            np.eye(len(rates_bpm), dtype=np.float32), BINS_PER_OCTAVE + 1, mode="nearest"
        )
        buffers = {
            "octave_average": torch.from_numpy(octave_average.clip(0)),
            "basis": compute_tapered_basis(rates_bpm, tapers[0]),
            "multitaper_basis": torch.cat(
                [compute_tapered_basis(rates_bpm, taper) for taper in all_tapers], dim=1
            ),
            "bins_per_radian": torch.from_numpy(
                60 * RGB_TRACE_HZ / (2 * np.pi) / rates_bpm * BINS_PER_OCTAVE / np.log(2)
            ).float(),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)
        self.n_channels = 3 * sum_count + 8 * DETAILED_SUM_COUNT + 4

    def forward(
        self, sums: Tensor, roi_signals: Tensor, mask: Tensor, motion: Tensor
    ) -> dict[str, Tensor]:
        """Analyse `sums` (batch, sums, differences) and `roi_signals` (batch, rois, differences).

        Returns:
            channels: (batch, n_channels, bins).
            power: (batch, bins), of the first sum.
            offset: (batch, bins), the distance in bins to the first sum's nearest sinusoid.
        """
        coefficients = sums @ self.basis
        power = compute_power(coefficients) + EPSILON / 100
        log_power, noise_floor = power.log(), power @ self.octave_average
        cospectra = (coefficients * coefficients[:, :1]).unflatten(2, (2, -1)).sum(dim=2)

        detailed_sums = sums[:, :DETAILED_SUM_COUNT].contiguous()
        tapered = (detailed_sums @ self.multitaper_basis).unflatten(2, (9, -1))
        tapered_power = compute_power(tapered) + 0.05 * noise_floor[:, :DETAILED_SUM_COUNT, None]
        # Frequency reassignment: a taper's derivative gives the offset from the bin to a sinusoid.
        cos, sin = tapered[:, :, :3].chunk(2, -1)
        derivative_cos, derivative_sin = tapered[:, :, 3:6].chunk(2, -1)
        cross_product = cos * derivative_sin - sin * derivative_cos
        offsets = cross_product / tapered_power[:, :, :3] * self.bins_per_radian
        offsets = 2 * (offsets / 2).tanh()
        tapered_snr = torch.cat([tapered_power[:, :, 1:3], tapered_power[:, :, 6:]], dim=2)
        tapered_snr = tapered_snr / noise_floor[:, :DETAILED_SUM_COUNT, None]

        # Evidence of artefacts: power that is out of phase between ROIs, and head motion.
        roi_power = compute_power(roi_signals.contiguous() @ self.basis) + EPSILON / 100
        roi_snr = average_rois((roi_power / (roi_power @ self.octave_average)).log1p(), mask)
        motion_power = compute_power(100 * motion.diff(dim=-1) @ self.basis)
        motion_power = motion_power.sum(dim=1, keepdim=True) + EPSILON
        channels = [
            (log_power - log_power[:, :1].mean(dim=2, keepdim=True)) / 3,
            (power / noise_floor).log1p(),
            cospectra / (noise_floor * noise_floor[:, :1]).sqrt() / 3,
            offsets.flatten(1, 2),
            tapered_snr.log1p().flatten(1, 2),
            log_power[:, :1] / 4 + 2,
            2 * roi_snr[:, None],
            motion_power.log() / 4 + 2,
            (motion_power / (motion_power @ self.octave_average)).log1p(),
        ]
        return {
            "channels": torch.cat(channels, dim=1),
            "power": power[:, 0],
            "offset": offsets[:, 0, 0],
        }


class ResidualBlock(nn.Module):
    """A residual convolution along the rate axis of (batch, bins, width).

    With `has_global_context`, each bin also receives a projection of the maximum over all bins.
    """

    def __init__(self, width: int, dilation: int, has_global_context: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.conv = nn.Conv2d(width, width, (1, 5), padding="same", dilation=dilation)
        # The projection of the global context. Its attribute name is a state_dict key.
        self.rivals = nn.Linear(width, width) if has_global_context else None
        self.mix = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        normalised = self.norm(x)
        hidden = self.conv(normalised[:, None].permute(0, 3, 1, 2))[:, :, 0].mT
        if self.rivals is not None:
            hidden = hidden + self.rivals(normalised.amax(dim=1, keepdim=True))
        return x + self.mix(nn.functional.gelu(hidden))


class Ridge(RateModel):
    """`cells`, `motion`, `reliability` and `harmonics` each enable one component, for ablations.

    Args:
        projections: the candidate BVPs; see `PulseCandidates`.
        usual_bpm: the mode of the heart rate prior that evaluation applies; None for a flat prior.
    """

    outputs_distribution = True
    outputs_mixture = True
    axis_bpm: Tensor  # the centres of the logarithmic bins within the band
    edges_bpm: Tensor  # the edges of the profile's linear bins
    prior: Tensor

    def __init__(
        self,
        band_bpm: tuple[float, float],
        projections: Sequence[str],
        width: int,
        usual_bpm: float | None,
        cells: bool,
        motion: bool,
        reliability: bool,
        harmonics: bool,
    ) -> None:
        low_bpm, high_bpm = validate_band(band_bpm)
        super().__init__(RGBTraceInputSpec((low_bpm, high_bpm), cells, motion))
        validate_minimum("model.width", width, 2)
        if usual_bpm is not None and usual_bpm < 0:
            raise UserError(f"model.usual_bpm is {usual_bpm}; it must be above 0, or null.")
        self.candidates = PulseCandidates(projections)
        self.reliability = ReliabilityWeights(len(projections), width) if reliability else None

        # The spectra extend beyond the band, to cover every harmonic ratio of every bin.
        self.bin_count = math.ceil(BINS_PER_OCTAVE * math.log2(high_bpm / low_bpm)) + 1
        shifts = [round(BINS_PER_OCTAVE * math.log2(ratio)) for ratio in HARMONIC_RATIOS]
        first_bin, stop_bin = min(shifts) - 4, self.bin_count + max(shifts) + 4
        self.harmonic_starts = [shift - first_bin for shift in shifts[: None if harmonics else 1]]
        rates_bpm = low_bpm * 2 ** (np.arange(first_bin, stop_bin) / BINS_PER_OCTAVE)
        self.spectra = SpectralFeatures(rates_bpm, GLOBAL_SUM_COUNT + len(projections))
        self.local = nn.Sequential(
            nn.Linear(self.spectra.n_channels, width // 2),
            *(ResidualBlock(width // 2, dilation, has_global_context=False) for dilation in (1, 2)),
        )
        # The head that outputs the mixture parameters. Its attribute name is a state_dict key.
        self.judge = nn.Sequential(
            nn.Linear(len(self.harmonic_starts) * (width // 2), width),
            *(ResidualBlock(width, dilation, has_global_context=True) for dilation in (1, 3, 1)),
            nn.LayerNorm(width),
            nn.Linear(width, 3),
        )

        profile_length = round((high_bpm - low_bpm) / PROFILE_STEP_BPM) + 1
        half_step_bpm = (high_bpm - low_bpm) / (profile_length - 1) / 2
        buffers = {
            "prior": _compute_prior(np.linspace(low_bpm, high_bpm, profile_length), usual_bpm),
            "edges_bpm": torch.linspace(
                low_bpm - half_step_bpm, high_bpm + half_step_bpm, profile_length + 1
            ),
            "axis_bpm": self._select_band(torch.tensor(rates_bpm)[None])[0].float(),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    def represent(self, pulse: Tensor) -> Tensor:
        return pulse

    def estimate(self, features: Tensor, mask: Tensor, motion: Tensor) -> Estimate:  # type: ignore[override]
        """Return the mixture and `hr_bpm`; in evaluation also `profile` and `pulse_steps`.

        Args:
            features: (batch, rois, 3, samples), RGB intensities from 0 to 255.
            motion: (batch, 4, samples), the head's motion.
        """
        with torch.autocast(features.device.type, enabled=False):
            signals, quality = self.candidates(features, mask, motion)
            log_colours = (features.mean(dim=-1) + INTENSITY_OFFSET).log()
            sums = self._sum_candidates(signals, quality, log_colours, mask)
            spectra = self.spectra(sums, signals[:, :, 0], mask, motion)
        local = self.local(spectra["channels"].mT)
        harmonics = [local[:, start : start + self.bin_count] for start in self.harmonic_starts]
        parameters = self.judge(torch.cat(harmonics, dim=2))
        weight_logits, corrections, scale_logits = parameters.float().unbind(dim=-1)

        offsets = self._select_band(spectra["offset"]) + (corrections / 2).tanh()
        centres_bpm = self.axis_bpm * 2 ** (offsets / BINS_PER_OCTAVE)
        scales_bpm = self.axis_bpm * (3e-4 + 0.015 * (scale_logits - 1).sigmoid())
        power = self._select_band(spectra["power"])
        mixture = {
            "log_weights": (2 * weight_logits).log_softmax(dim=-1),
            "centres_bpm": centres_bpm,
            "scales_bpm": scales_bpm,
            "power_fractions": power / power.sum(dim=-1, keepdim=True),
        }
        weights = mixture["log_weights"].exp()
        if self.training:
            return mixture | {"hr_bpm": (weights * centres_bpm).sum(dim=-1)}
        profile = self._compute_profile(weights, centres_bpm, scales_bpm)
        hr_bpm = compute_quantile(profile, self.input.band_bpm, 0.5)
        return mixture | {"hr_bpm": hr_bpm, "profile": profile, "pulse_steps": sums[:, 0]}

    def _select_band(self, values: Tensor) -> Tensor:
        """(batch, all bins) → (batch, bins within the band)."""
        return values[:, self.harmonic_starts[0] : self.harmonic_starts[0] + self.bin_count]

    def _sum_candidates(
        self, signals: Tensor, quality: Tensor, log_colours: Tensor, mask: Tensor
    ) -> Tensor:
        """Return (batch, GLOBAL_SUM_COUNT + projections, differences).

        Summing in the time domain cancels noise, which summing power spectra would not.
        """
        if self.reliability is not None:
            logits = self.reliability(quality, log_colours, mask)
        else:
            logits = torch.zeros_like(quality[:, None, :, :, 0])
            logits = logits.expand(-1, GLOBAL_SUM_COUNT + 1, -1, -1)
        logits = logits.masked_fill(~mask[:, None, :, None], -1e4)
        global_weights = logits[:, :-1].flatten(2).softmax(dim=-1)
        roi_weights = logits[:, -1].softmax(dim=1)
        identity = torch.eye(signals.shape[2], device=mask.device)
        projection_weights = (roi_weights.mT[:, :, :, None] * identity[:, None]).flatten(2)
        return torch.cat([global_weights, projection_weights], dim=1) @ signals.flatten(1, 2)

    def _compute_profile(self, weights: Tensor, centres_bpm: Tensor, scales_bpm: Tensor) -> Tensor:
        """Integrate the mixture over the profile's bins, apply the prior, and normalise."""
        cdfs = ((self.edges_bpm - centres_bpm[..., None]) / scales_bpm[..., None]).sigmoid()
        masses = (weights[..., None] * cdfs).sum(dim=1).diff(dim=-1).clamp(min=0)
        profile = masses * self.prior + 1e-9
        return profile / profile.sum(dim=-1, keepdim=True)


def _compute_prior(rates_bpm: np.ndarray, usual_bpm: float | None) -> Tensor:
    """Return unnormalised weights. The network is equivariant to the rate and learns no prior."""
    z_scores = np.log(rates_bpm / (usual_bpm or 1)) / PRIOR_LOG_SD
    return torch.from_numpy(np.exp(-(z_scores**2) / 2) * bool(usual_bpm) + 1 / 3).float()
