"""Termination signals as exceptions."""

import signal

import pytest

from rppg.interrupts import SignalInterrupt, raise_on_termination


def test_second_signal_does_not_interrupt_the_cleanup():
    with raise_on_termination():
        with pytest.raises(SignalInterrupt):
            signal.raise_signal(signal.SIGTERM)
        try:
            signal.raise_signal(signal.SIGTERM)
        except SignalInterrupt:
            pytest.fail("The second SIGTERM raised SignalInterrupt.")


def test_default_handler_is_restored():
    with raise_on_termination():
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_ignored_signal_stays_ignored():
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as under nohup
    try:
        with raise_on_termination():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, previous_handler)
