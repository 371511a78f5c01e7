"""The logging handler of the commands."""

import io
import logging
from contextlib import redirect_stdout

import pytest

from rppg.console import configure_logging


@pytest.fixture
def logger(monkeypatch):
    """A module's logger after `configure_logging`, which is undone after the test."""
    package_logger = logging.getLogger("rppg")
    monkeypatch.setattr(package_logger, "handlers", [])
    monkeypatch.setattr(package_logger, "propagate", True)
    previous_level = package_logger.level
    configure_logging()
    yield logging.getLogger("rppg.jobs.example")
    package_logger.setLevel(previous_level)


@pytest.mark.parametrize(
    ("level", "expected_stdout", "expected_stderr"),
    [
        (logging.DEBUG, "", ""),
        (logging.INFO, "3 jobs\n", ""),
        (logging.WARNING, "", "Warning: 3 jobs\n"),
        (logging.ERROR, "", "Error: 3 jobs\n"),
    ],
)
def test_level_selects_the_stream(logger, capsys, level, expected_stdout, expected_stderr):
    logger.log(level, "%d jobs", 3)
    assert capsys.readouterr() == (expected_stdout, expected_stderr)


def test_handler_follows_a_replaced_stream(logger):
    with redirect_stdout(io.StringIO()) as stdout:
        logger.info("redirected")
    assert stdout.getvalue() == "redirected\n"


def test_repeated_configuration_does_not_duplicate_output(logger, capsys):
    configure_logging()
    logger.info("once")
    assert capsys.readouterr().out == "once\n"
