"""Parsing the space of a hyperparameter search."""

import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from rppg.errors import UserError
from rppg.jobs.search import parse_search_space


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([8, 16], CategoricalDistribution([8, 16])),
        ({"low": 1, "high": 4}, IntDistribution(1, 4)),
        ({"low": 1, "high": 4.0, "log": True}, FloatDistribution(1, 4, log=True)),
    ],
)
def test_value_selects_the_distribution(value, expected):
    assert parse_search_space({"model": {"width": value}}) == {"model.width": expected}


def test_range_without_upper_bound_is_rejected():
    with pytest.raises(UserError, match=r"search\.space\.optimizer\.lr"):
        parse_search_space({"optimizer": {"lr": {"low": 0.1}}})


def test_space_without_keys_is_rejected():
    with pytest.raises(UserError, match=r"search\.space"):
        parse_search_space({"batch_size": None})
