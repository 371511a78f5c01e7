"""Random scalars and time series for domain randomisation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d


def sample_choice[Key](rng: np.random.Generator, probabilities: Mapping[Key, float]) -> Key:
    """Return a key of `probabilities`, whose values must sum to 1."""
    return list(probabilities)[rng.choice(len(probabilities), p=list(probabilities.values()))]


@dataclass(frozen=True)
class RandomSampler:
    """Samples from `rng`. A time series has one value for each of `times_s`.

    `times_s` starts at 0 and is evenly spaced. The order of the calls determines their results, so
    reordering calls changes every simulated recording.
    """

    rng: np.random.Generator
    times_s: np.ndarray

    @property
    def step_s(self) -> float:
        return self.times_s[1]

    def sample_uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def sample_log_uniform(self, low: float, high: float, probability: float = 1.0) -> float:
        """Return a log-uniform value with `probability`, and otherwise 0."""
        value = float(np.exp(self.sample_uniform(np.log(low), np.log(high))))
        return value * self.sample_bool(probability)

    def sample_bool(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def sample_tint(self, sd: float) -> np.ndarray:
        """Return (3,) gains for red, green and blue, normally distributed around 1."""
        return 1 + sd * self.rng.standard_normal(3)

    def sample_noise(self, corner_hz: float, slope: float) -> np.ndarray:
        """Return unit-variance noise whose amplitude falls as f^−slope above `corner_hz`."""
        length = 2 * len(self.times_s)  # half is discarded, so that the result is not periodic
        frequencies_hz = np.fft.rfftfreq(length, self.step_s)
        gains = (1 + (frequencies_hz / corner_hz) ** 2) ** (-slope / 2)
        noise = np.fft.irfft(np.fft.rfft(self.rng.standard_normal(length)) * gains)
        return noise[: length // 2] / noise.std()

    def sample_oscillation(
        self, frequency_hz: float, variation: float, harmonic_amplitude: float = 0.0
    ) -> np.ndarray:
        """Return a sinusoid and its second harmonic, with slowly varying frequency and amplitude.

        The log frequency has the standard deviation `variation`, and the log amplitude twice that.
        """
        frequencies_hz = frequency_hz * np.exp(variation * self.sample_noise(0.15, 2))
        phase = 2 * np.pi * (self.rng.random() + np.cumsum(frequencies_hz) * self.step_s)
        wave = np.sin(phase) + harmonic_amplitude * np.sin(2 * phase + self.sample_uniform(0, 7))
        return wave * np.exp(2 * variation * self.sample_noise(0.1, 2))

    def sample_events(self, rate_hz: float, duration_s: float, edge_s: float = 0.0) -> np.ndarray:
        """Return 1 during Poisson events of 0.5 to 2 times `duration_s`, and 0 elsewhere.

        `edge_s` is the standard deviation of a Gaussian filter that smooths the edges.
        """
        indicator, end_s = np.zeros(len(self.times_s)), self.times_s[-1]
        for start_s in self.rng.uniform(0, end_s, self.rng.poisson(rate_hz * end_s)):
            stop_s = start_s + duration_s * self.sample_log_uniform(0.5, 2)
            start, stop = np.searchsorted(self.times_s, [start_s, stop_s])
            indicator[start : max(stop, start + 1)] = 1
        return self._smooth_edges(indicator, edge_s)

    def sample_steps(self, rate_hz: float, edge_s: float = 0.0) -> np.ndarray:
        """Return a piecewise constant series with standard normal steps at a mean of `rate_hz`."""
        length = len(self.times_s)
        steps = (self.rng.random(length) < rate_hz * self.step_s) * self.rng.standard_normal(length)
        return self._smooth_edges(np.cumsum(steps), edge_s)

    def _smooth_edges(self, values: np.ndarray, edge_s: float) -> np.ndarray:
        return gaussian_filter1d(values, max(1e-3, edge_s / self.step_s), mode="nearest")
