"""Heart rate tracking with a hidden Markov model.

Each window has a profile: a probability distribution (bins,) over uniformly spaced rates. The
profile locates the rate precisely, and the prior from the other windows selects among its peaks.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

# The change of rate between windows 0.5 s apart is a Gaussian mixture, given as {sd: weight}.
DRIFT_WEIGHTS_BY_SD_BPM = {0.5: 0.7, 1.2: 0.3}
JUMP_PROBABILITY = 1e-6  # of a transition to an arbitrary rate
# Consecutive windows have 95 % of their frames in common, so each likelihood is tempered.
LIKELIHOOD_EXPONENT = 0.2
UNIFORM_WEIGHT = 0.02  # added to each profile, so that one window cannot exclude a rate


@dataclass
class HMMForwardFilter:
    """The forward pass of the model.

    Attributes:
        prior: (bins,) predicted distribution of the next window; None before the first window.
    """

    prior: np.ndarray | None = None

    def filter_profiles(self, profiles: np.ndarray, bin_width_bpm: float) -> np.ndarray:
        """Advance through `profiles` (windows, bins), and return the prior of each window.

        A profile of NaN is treated as a missing observation.
        """
        bin_count, priors = profiles.shape[1], np.empty_like(profiles)
        likelihoods = (profiles + UNIFORM_WEIGHT / bin_count) ** LIKELIHOOD_EXPONENT
        for row, likelihood in enumerate(np.nan_to_num(likelihoods, nan=1)):
            priors[row] = 1 / bin_count if self.prior is None else self.prior
            posterior = priors[row] * likelihood / (priors[row] @ likelihood)
            transitions = (
                weight * _blur_distribution(posterior, sd_bpm / bin_width_bpm)
                for sd_bpm, weight in DRIFT_WEIGHTS_BY_SD_BPM.items()
            )
            self.prior = sum(transitions, np.full(bin_count, JUMP_PROBABILITY / bin_count))
        return priors


def compute_posterior(profiles: np.ndarray, priors: np.ndarray, prior_sd_bins: float) -> np.ndarray:
    """Return the normalised product of `profiles` and `priors`, both (windows, bins).

    Args:
        prior_sd_bins: standard deviation of the Gaussian that first blurs the priors.
    """
    likelihoods = profiles + UNIFORM_WEIGHT / profiles.shape[-1]
    joint = likelihoods * _blur_distribution(priors, prior_sd_bins)
    return joint / joint.sum(axis=-1, keepdims=True)


def _blur_distribution(distribution: np.ndarray, sd_bins: float) -> np.ndarray:
    return gaussian_filter1d(distribution, sd_bins, axis=-1)
