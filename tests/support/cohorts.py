"""Cohorts for tests: stubs for the split functions, and preprocessed datasets."""

from types import SimpleNamespace

import numpy as np

from rppg.commands.composition import compose_job_config
from rppg.jobs.cohorts import load_cohorts
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.fingerprints import Fingerprint
from tests.support.commands import build_test_model


def create_stub_cohort(rates_bpm, name="manifest"):
    """Return a cohort with two recordings for each subject of `rates_bpm`, and no arrays."""
    recordings = [
        SimpleNamespace(
            subject=subject,
            source=SimpleNamespace(subject=subject, name=f"{subject}-{index}"),
            scored_rates_bpm=np.array([rate_bpm]),
            fingerprint=Fingerprint((f"{name}{subject}{index}",)),
            has_varying_trace=True,
            face_fraction=1.0,
        )
        for subject, rate_bpm in rates_bpm.items()
        for index in range(2)
    ]
    return Cohort(name, name, recordings, {})


def load_cohort_and_model(cache_directory, *overrides):
    """Return the preprocessed `dataset` and the seeded model that `overrides` select."""
    cohort, _ = load_cohorts(compose_job_config(*overrides), Cache(cache_directory, 1))
    return cohort, build_test_model(*overrides)
