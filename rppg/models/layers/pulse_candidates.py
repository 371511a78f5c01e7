"""The parameter-free front end of `ridge`: candidate BVPs per ROI, and their quality features.

A candidate is a colour projection of the first differences of an ROI's trace, in percent of the
skin intensity: (batch, rois, projections, differences). Each projection has a gain of 1 for
BLOOD_SIGNATURE.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.signal.windows import tukey
from torch import Tensor, nn

from rppg.errors import UserError
from rppg.preprocessing.inputs.rgb_traces import RGB_TRACE_HZ, RGB_WINDOW_SAMPLES

DIFFERENCE_COUNT = RGB_WINDOW_SAMPLES - 1
BLOOD_SIGNATURE = (0.25, 1.0, 0.5)  # typical relative BVP amplitude in red, green and blue
INTENSITY_OFFSET = 8.0  # added before the logarithm, which would amplify the noise of dark pixels
LOCAL_ENERGY_SAMPLES = 15
EPSILON = 1e-6
# `quiet` and `steady` minimise the broadband and the in-band variance, respectively.
PROJECTIONS = ("green", "green_red", "pos", "chrom", "quiet", "steady")
ROBUST_SUFFIX = "_robust"  # selects a projection followed by `_attenuate_outliers`
QUALITY_FEATURE_COUNT = 8


def compute_tapered_basis(rates_bpm: np.ndarray, taper: np.ndarray) -> Tensor:
    """Return (DIFFERENCE_COUNT, 2·rates): cosines, then sines, scaled to yield amplitudes."""
    times_s = (np.arange(DIFFERENCE_COUNT) - (DIFFERENCE_COUNT - 1) / 2) / RGB_TRACE_HZ
    phase = 2 * np.pi * np.outer(times_s, rates_bpm / 60)
    basis = np.c_[np.cos(phase), np.sin(phase)] * taper[:, None] * 2 / DIFFERENCE_COUNT
    return torch.from_numpy(basis).float()


def compute_power(coefficients: Tensor) -> Tensor:
    """(..., 2·rates) coefficients of `compute_tapered_basis` → (..., rates)."""
    cosines, sines = coefficients.chunk(2, dim=-1)
    return cosines.square() + sines.square()


def _compute_min_variance_direction(
    covariance: Tensor, diagonal_loading: float, signature: Tensor
) -> Tensor:
    """Return covariance⁻¹·signature (..., 3) up to scale, by Cramer's rule.

    This direction has the least variance for a given gain on `signature`.
    """
    identity = torch.eye(3, device=signature.device)
    trace = (covariance * identity).sum(dim=(-2, -1), keepdim=True)
    a, b, c = (covariance / (trace + EPSILON) + diagonal_loading * identity).unbind(dim=-1)
    cofactors = [torch.linalg.cross(*pair) for pair in ((b, c), (c, a), (a, b))]
    return torch.stack(cofactors, dim=-2) @ signature


def _combine_colour_axes(covariance: Tensor, axes: Tensor) -> Tensor:
    """Sum two colour `axes` (2, 3), each scaled to unit variance, as in POS and CHROM."""
    variances = ((axes @ covariance) * axes).sum(dim=-1, keepdim=True).clamp(min=0)
    return (axes / (variances + EPSILON).sqrt()).sum(dim=-2)


def _attenuate_outliers(signals: Tensor) -> Tensor:
    """Attenuate samples and 0.5 s intervals of high energy, such as a codec's step changes."""
    typical_energy = (1.25 * signals.abs().mean(dim=-1, keepdim=True)).square() + EPSILON
    energy = signals.square() / typical_energy
    length = LOCAL_ENERGY_SAMPLES
    cumulative = nn.functional.pad(energy, (length // 2 + 1, length // 2)).cumsum(dim=-1)
    local_energy = (cumulative[..., length:] - cumulative[..., :-length]) / length
    return 2 * signals / (1 + 0.7 * local_energy + 0.1 * energy)


class PulseCandidates(nn.Module):
    """Computes one candidate per name in `projections`, with the robust ones first."""

    band_basis: Tensor

    def __init__(self, projections: Sequence[str]) -> None:
        super().__init__()
        ordered = sorted(projections, key=lambda name: not name.endswith(ROBUST_SUFFIX))
        self.projections = [name.removesuffix(ROBUST_SUFFIX) for name in ordered]
        if not projections or set(self.projections) - set(PROJECTIONS):
            raise UserError(
                f"model.projections is {list(projections)}; choose one or more of "
                f"{', '.join(PROJECTIONS)}, each optionally with the suffix {ROBUST_SUFFIX}."
            )
        self.robust_count = sum(name.endswith(ROBUST_SUFFIX) for name in projections)
        basis = compute_tapered_basis(np.arange(39, 213, 6.0), tukey(DIFFERENCE_COUNT, 0.3))
        self.register_buffer("band_basis", basis, persistent=False)

    def forward(self, intensities: Tensor, mask: Tensor, motion: Tensor) -> tuple[Tensor, Tensor]:
        """Return the candidates and their features (batch, rois, projections, features).

        Args:
            intensities: (batch, rois, 3, samples), from 0 to 255.
            mask: (batch, rois), True for a valid ROI.
            motion: (batch, 4, samples), the head's motion.
        """
        # Negated, because a larger blood volume darkens the skin.
        differences = -100 * (intensities + INTENSITY_OFFSET).log().diff(dim=-1)
        signals = self._compute_directions(differences) @ differences
        if self.robust_count:
            robust = _attenuate_outliers(signals[:, :, : self.robust_count])
            signals = torch.cat([robust, signals[:, :, self.robust_count :]], dim=2)
        return signals, self._compute_quality_features(signals, mask, motion)

    def _compute_directions(self, differences: Tensor) -> Tensor:
        """Return the RGB weights of each projection, (batch, rois, projections, 3)."""
        to_tensor = differences.new_tensor
        coefficients, signature = differences @ self.band_basis, to_tensor(BLOOD_SIGNATURE)
        # The BVP contributes little to the broadband covariance, which thus estimates the noise.
        broadband, in_band = differences @ differences.mT, coefficients @ coefficients.mT
        direction_functions = {
            "green": lambda: to_tensor([0, 1, 0]).expand_as(differences[..., 0]),
            "green_red": lambda: to_tensor([-0.9, 1, 0]).expand_as(differences[..., 0]),
            "pos": lambda: _combine_colour_axes(in_band, to_tensor([[0, 1, -1], [-2, 1, 1]])),
            "chrom": lambda: _combine_colour_axes(in_band, to_tensor([[-3, 2, 0], [1.5, 1, -1.5]])),
            "quiet": lambda: _compute_min_variance_direction(broadband, 1e-3, signature),
            "steady": lambda: _compute_min_variance_direction(in_band, 2e-2, signature),
        }
        directions = torch.stack([direction_functions[name]() for name in self.projections], dim=2)
        return directions / (directions @ signature)[..., None]

    def _compute_quality_features(self, signals: Tensor, mask: Tensor, motion: Tensor) -> Tensor:
        coefficients, is_valid = signals @ self.band_basis, mask[:, :, None, None]
        power = compute_power(coefficients)
        variance = signals.square().mean(dim=-1, keepdim=True) + EPSILON
        low_power, high_power = (
            half.sum(dim=-1, keepdim=True) + EPSILON for half in power.tensor_split([12], -1)
        )
        band_power = low_power + high_power
        log_power = band_power.log()
        mean_log_power = (log_power * is_valid).sum(1, keepdim=True) / is_valid.sum(1, keepdim=True)
        unit_spectra = coefficients / band_power.sqrt()
        weighted_spectra = unit_spectra * is_valid / (band_power + 1e-4).sqrt()
        other_rois = weighted_spectra.sum(dim=1, keepdim=True) - weighted_spectra
        other_rois = nn.functional.normalize(other_rois, dim=-1, eps=EPSILON)
        motion_spectra = motion.diff(dim=-1) @ self.band_basis
        motion_spectra = nn.functional.normalize(motion_spectra, dim=-1, eps=EPSILON)
        features = [
            log_power,
            log_power - mean_log_power,
            variance.log() - log_power,  # broadband to in-band ratio
            (high_power / low_power).log(),  # spectral tilt
            4 * (signals.abs().mean(dim=-1, keepdim=True) / variance.sqrt()),  # low if impulsive
            8 * power.amax(dim=-1, keepdim=True) / band_power,  # spectral concentration
            4 * (unit_spectra * other_rois).sum(-1, keepdim=True),  # correlation with other ROIs
            3 * (unit_spectra @ motion_spectra[:, None].mT).square().amax(dim=-1, keepdim=True),
        ]
        return torch.cat(features, dim=-1)
