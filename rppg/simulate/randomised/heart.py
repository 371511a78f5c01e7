"""Randomised cardiac signals: rhythm, pulse shape and pulse transit time."""

from dataclasses import dataclass

import numpy as np

from rppg.simulate.randomised.sampling import RandomSampler

MAX_RAMP_BPM_PER_S = 2.5
HARMONIC_COUNT = 5


@dataclass(frozen=True)
class CardiacSignals:
    """Time series at the sampler's `times_s`, each of about unit variance.

    Attributes:
        bvp: the blood volume in the face.
        ppg: the contact reference at the finger.
        ballistocardiogram: the head motion that each beat causes.
    """

    bvp: np.ndarray
    ppg: np.ndarray
    ballistocardiogram: np.ndarray
    respiration: np.ndarray


def sample_cardiac_signals(sampler: RandomSampler, hr_bpm: tuple[float, float]) -> CardiacSignals:
    """Return random cardiac signals whose instantaneous rate stays within `hr_bpm`."""
    times_s, mean_bpm = sampler.times_s, sampler.sample_log_uniform(*hr_bpm)
    respiration = sampler.sample_oscillation(sampler.sample_log_uniform(0.14, 0.5), 0.15, 0.2)
    variability_gain = min(1.0, 80 / mean_bpm)  # variability falls at high heart rates
    log_variation = variability_gain * (
        sampler.sample_log_uniform(0.008, 0.07) * respiration
        + sampler.sample_log_uniform(0.008, 0.06)
        * sampler.sample_oscillation(sampler.sample_uniform(0.06, 0.13), 0.2)
        + sampler.sample_log_uniform(0.01, 0.06) * sampler.sample_noise(0.03, 1.5)
        + sampler.sample_log_uniform(0.005, 0.03) * sampler.sample_noise(0.4, 2)
    )
    has_ramp = sampler.sample_bool(0.25)
    ramp_bpm_per_s = has_ramp * sampler.sample_uniform(-MAX_RAMP_BPM_PER_S, MAX_RAMP_BPM_PER_S)
    trend_bpm = ramp_bpm_per_s * (times_s - sampler.sample_uniform(0, times_s[-1])).clip(-8, 8)
    rates_bpm = ((mean_bpm + trend_bpm) * np.exp(log_variation)).clip(*hr_bpm)
    premature_beats = sampler.sample_bool(0.05) * 0.35 * sampler.sample_events(0.08, 0.7, 0.15)
    initial_phase = sampler.sample_uniform(0, 1)
    phase_cycles = initial_phase + np.cumsum(rates_bpm) / 60 * sampler.step_s + premature_beats

    # At a low heart rate the reflected wave is distinct, which strengthens the harmonics.
    harmonic_ratio = sampler.sample_log_uniform(0.17, 0.6) * (75 / mean_bpm) ** 0.5
    amplitude = np.exp(
        sampler.sample_log_uniform(0.05, 0.35) * sampler.sample_noise(0.2, 1.5) + 0.1 * respiration
    )
    delay_s = sampler.sample_uniform(0, 0.25) + 0.006 * sampler.sample_noise(0.5, 1)
    bvp = _sample_pulse_wave(sampler, phase_cycles, harmonic_ratio, 0.35) * amplitude
    bvp += sampler.sample_uniform(0, 0.7) * respiration
    ballistocardiogram = _sample_pulse_wave(
        sampler, phase_cycles + sampler.sample_uniform(0, 1), sampler.sample_uniform(0.2, 0.8), 3
    )
    ppg = _sample_pulse_wave(
        sampler, phase_cycles - delay_s * rates_bpm / 60, sampler.sample_uniform(0.2, 0.45), 0.1
    )
    return CardiacSignals(bvp, ppg, ballistocardiogram, respiration)


def _sample_pulse_wave(
    sampler: RandomSampler, phase_cycles: np.ndarray, harmonic_ratio: float, phase_sd: float
) -> np.ndarray:
    """Return a sawtooth-like wave of unit variance.

    Each harmonic has about `harmonic_ratio` times the amplitude of the previous one. The phase of
    the k-th overtone has the standard deviation k·`phase_sd`, in radians.
    """
    orders, rng = np.arange(HARMONIC_COUNT), sampler.rng
    log_gains = np.sign(orders) * 0.25 * rng.standard_normal(HARMONIC_COUNT)
    amplitudes = harmonic_ratio**orders * np.exp(log_gains)
    phases = orders * phase_sd * rng.standard_normal(HARMONIC_COUNT)
    wave = np.sin(2 * np.pi * np.outer(phase_cycles, orders + 1) + phases) @ amplitudes
    return wave / wave.std()
