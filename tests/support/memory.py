"""Peak memory, as tracemalloc measures it."""

import tracemalloc

import pytest

from rppg.errors import UserError


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_raises_within_memory(message, function, *arguments, max_bytes=10e6):
    """Assert that `function` raises a UserError that matches `message`, within `max_bytes`."""

    def call_function():
        with pytest.raises(UserError, match=message):
            function(*arguments)

    assert measure_peak_bytes(call_function) < max_bytes
