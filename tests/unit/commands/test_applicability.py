"""Overrides that only some jobs of a sweep read."""

import pytest

from rppg.commands.applicability import check_overrides_apply, find_unused_training_keys
from rppg.commands.composition import compose_job_config
from rppg.commands.overrides import parse_overrides
from rppg.errors import UserError

ARGUMENTS = ["readout=gap", "optimizer.lr=0.1", "abstain=false"]


def check_sweep_overrides(*model_names):
    configs = [compose_job_config(f"model={name}", *ARGUMENTS) for name in model_names]
    check_overrides_apply(parse_overrides(ARGUMENTS), configs, find_unused_training_keys)


def test_an_override_needs_one_job_that_reads_it():
    check_sweep_overrides("pos_fft", "cwt_cnn")
    with pytest.raises(UserError, match="readout=gap has no effect"):
        check_sweep_overrides("pos_fft")
