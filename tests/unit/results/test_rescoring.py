"""Scoring stored waveforms under another protocol."""

import numpy as np
import pytest

from rppg.commands.composition import compose_config
from rppg.commands.overrides import parse_overrides
from rppg.errors import UserError
from rppg.results.job import JobResult
from rppg.results.rescoring import rescore_result, score_saved_waveforms
from tests.support.commands import STORED_DIRECTORY


def compose_protocol(name):
    return compose_config("report", parse_overrides([f"protocol={name}"]))["protocol"]


@pytest.fixture
def job():
    """A job under the toolbox protocol, whose planted heart rate is 67 bpm."""
    return JobResult(STORED_DIRECTORY / "waveforms")


def test_stored_waveforms_reproduce_the_stored_heart_rates(job):
    windows = score_saved_waveforms(job, compose_protocol("toolbox"))
    np.testing.assert_allclose(windows.hr_bpm, job.windows.hr_bpm, atol=1e-4)


def test_default_protocol_recovers_the_planted_heart_rate(job):
    windows = score_saved_waveforms(job, compose_protocol("default"))
    np.testing.assert_allclose(windows.hr_bpm, 67, atol=0.3)


def test_job_without_waveforms_cannot_be_rescored():
    with pytest.raises(UserError, match="protocol=toolbox"):
        rescore_result(JobResult(STORED_DIRECTORY / "job"), compose_protocol("toolbox"))


def test_protocol_that_changes_the_labels_is_rejected(job):
    protocol = job.config["protocol"] | {"published": None, "margin_s": 7}
    with pytest.raises(UserError, match=r"protocol\.margin_s is 7.*evaluate\.py"):
        rescore_result(job, protocol)
