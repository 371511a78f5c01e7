"""The signal handlers after `raise_on_termination` has handled a signal."""

import signal

import pytest

from rppg.interrupts import SignalInterrupt, raise_on_termination


def test_default_handler_is_restored_after_a_signal():
    with pytest.raises(SignalInterrupt), raise_on_termination():
        signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
