"""Parsing `key=value` arguments."""

import pytest

from rppg.commands.overrides import expand_sweep, parse_overrides
from rppg.errors import UserError


def test_hydra_sweep_syntax_expands_to_the_cartesian_product():
    combinations = expand_sweep(["seed=range(2)", "model.band_bpm=[40,99],[45,150]"])
    values = [[override.value for override in combination] for combination in combinations]
    assert values == [[0, [40, 99]], [0, [45, 150]], [1, [40, 99]], [1, [45, 150]]]


def test_the_last_argument_for_a_key_wins():
    assert [override.value for override in parse_overrides(["seed=1,2", "seed=3"])] == [3]


def test_a_command_that_does_not_sweep_rejects_several_values():
    with pytest.raises(UserError, match="seed has several values"):
        parse_overrides(["fold=0", "seed=1,2"])
