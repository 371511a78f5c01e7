"""RGB traces simulated without rendering, with the artefacts of third-party face trackers."""

import numpy as np

from rppg.simulate.face import compute_skin_rgb
from rppg.simulate.randomised.sampling import RandomSampler, sample_choice
from rppg.simulate.randomised.scenes import BLOOD_TINT, SceneSignals

ROI_COUNT_PROBABILITIES = {1: 0.35, 2: 0.1, 3: 0.42, 5: 0.1, 24: 0.03}
YUV_TO_RGB = np.array([[1, 1, 1], [0, -0.34, 1.77], [1.4, -0.71, 0]])  # one row per YUV channel


class _ArtefactModel:
    """The artefact amplitudes of one recording, from which each ROI's artefacts are sampled."""

    def __init__(self, sampler: RandomSampler, scene: SceneSignals, skin_rgb: np.ndarray) -> None:
        self.sampler = sampler
        self.scene = scene
        # Sensor and codec noise has a separate amplitude for luma and for each chroma channel.
        yuv_sd = np.array(
            [[sampler.sample_log_uniform(0.2 * limit, limit)] for limit in (1.0, 1.0, 0.4)]
        )
        yuv_sd *= sampler.sample_log_uniform(0.0002, 0.007)
        self.noise_mixing = yuv_sd * (YUV_TO_RGB * skin_rgb.mean() / skin_rgb)
        self.noise_slope = sampler.sample_uniform(0, 1.1)
        self.noise_corner_hz = sampler.sample_log_uniform(0.05, 2)
        self.jitter_amplitude = sampler.sample_log_uniform(0.0005, 0.02, 0.45)
        self.jitter_tint = sampler.sample_tint(0.3)
        self.motion_gain = sampler.sample_log_uniform(0.03, 0.6)
        self.drift_amplitude = sampler.sample_log_uniform(0.0003, 0.004)
        self.spike_amplitude = sampler.sample_log_uniform(0.01, 0.5, 0.2)
        self.step_amplitude = sampler.sample_log_uniform(0.003, 0.04, 0.35)

    def sample_artefacts(self) -> np.ndarray:
        """Return (frames, 3) changes of the log intensity."""
        yuv_noise = [
            self.sampler.sample_noise(self.noise_corner_hz, self.noise_slope) for _ in range(3)
        ]
        sources = sum(np.outer(values, tint) for values, tint in self._sample_sources())
        return np.transpose(yuv_noise) @ self.noise_mixing + sources

    def _sample_sources(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each source's time series and RGB gains."""
        sampler, rng = self.sampler, self.sampler.rng
        sample_log_uniform, sample_tint = sampler.sample_log_uniform, sampler.sample_tint
        return [
            (
                self.jitter_amplitude * self._sample_box_jitter(),
                self.jitter_tint * sample_tint(0.05),
            ),
            (
                self.jitter_amplitude * sample_log_uniform(0.05, 0.6) * self._sample_box_jitter(),
                sample_tint(0.4),
            ),
            (
                self.spike_amplitude * sampler.sample_events(sample_log_uniform(0.05, 1), 0.05),
                self.jitter_tint * sample_tint(0.2),
            ),
            (
                self.step_amplitude
                * sampler.sample_steps(
                    sample_log_uniform(0.05, 0.5), sample_log_uniform(0.005, 0.3)
                ),
                sample_tint(0.6),
            ),
            (
                self.drift_amplitude * sampler.sample_noise(0.15, sampler.sample_uniform(0.9, 1.6)),
                sample_tint(0.2),
            ),
            (
                self.drift_amplitude
                * sample_log_uniform(0.1, 0.5)
                * sampler.sample_noise(0.15, 1.2),
                rng.standard_normal(3),
            ),
            (sample_log_uniform(0.001, 0.02) * self.scene.mouth_opening, sample_tint(0.25)),
            *(
                (self.motion_gain * rng.normal() / 2 * axis, sample_tint(0.2))
                for axis in self.scene.pose.T
            ),
        ]

    def _sample_box_jitter(self) -> np.ndarray:
        """A bounding box with integer coordinates quantises the jitter to a few values."""
        sampler = self.sampler
        jitter = sampler.sample_noise(sampler.sample_log_uniform(0.5, 20), 0.8)
        jitter *= np.exp(0.4 * sampler.sample_noise(0.1, 2))
        is_quantised = sampler.sample_bool(0.6)
        return (
            np.rint(jitter * sampler.sample_log_uniform(0.4, 3)) / 1.5 if is_quantised else jitter
        )


def simulate_rgb_traces(sampler: RandomSampler, scene: SceneSignals) -> np.ndarray:
    """Return (frames, rois, 3) intensities from 0 to 255, for a random number of ROIs."""
    roi_count = sample_choice(sampler.rng, ROI_COUNT_PROBABILITIES)
    exposure = sampler.sample_uniform(0.5, 1.1)
    skin_rgb = compute_skin_rgb(scene.skin_tone) * exposure * sampler.sample_tint(0.15)
    artefact_model = _ArtefactModel(sampler, scene, skin_rgb)
    shared_artefacts = artefact_model.sample_artefacts()
    shared_weight = 1 - sampler.sample_log_uniform(0.01, 1)  # ROIs may overlap
    # A camera's colour matrix amplifies the differences between channels, including the BVP's.
    saturation = np.array([sampler.sample_uniform(-0.1, 1.0), 0, sampler.sample_uniform(-0.2, 1.6)])
    absorption = sampler.sample_log_uniform(0.3, 1.1) * scene.absorption
    absorption *= 1 + saturation * (1 - 1 / BLOOD_TINT)
    # Some recordings have laboratory quality, as with a chin rest and a low-noise camera.
    artefact_gain = sampler.sample_log_uniform(0.1, 0.5) if sampler.sample_bool(0.1) else 1
    rgb = np.empty((len(sampler.times_s), roi_count, 3))
    for roi_index in range(roi_count):
        roi_weight = (1 - shared_weight**2) ** 0.5 * sampler.sample_log_uniform(0.6, 1.7)
        roi_artefacts = artefact_model.sample_artefacts()
        artefacts = (shared_weight * shared_artefacts + roi_weight * roi_artefacts) * artefact_gain
        roi_absorption = (
            sampler.sample_log_uniform(0.6, 1.4) * absorption * sampler.sample_tint(0.08)
        )
        log_change = artefacts + scene.log_illumination - roi_absorption
        rgb[:, roi_index] = skin_rgb * sampler.sample_log_uniform(0.8, 1.1) * np.exp(log_change)
    # Soft clipping: an ROI's brightest pixels saturate before its mean does.
    return 255 * np.tanh((rgb / 255) ** 8) ** (1 / 8)
