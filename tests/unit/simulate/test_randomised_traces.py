import numpy as np
import pytest

from rppg.simulate.randomised.dataset import RandomisedSimulation


def simulate_traces(kind):
    return RandomisedSimulation(1, [1, 1, 1], 10, [60, 120], 0, seed=3).simulate_traces(0, 0, kind)


@pytest.fixture(scope="module")
def h264_traces():
    return simulate_traces("h264")


def test_traces_are_reproducible(h264_traces):
    np.testing.assert_array_equal(simulate_traces("h264")["cells"], h264_traces["cells"])


def test_traces_have_the_shapes_of_extracted_traces(h264_traces):
    assert h264_traces["cells"].shape[1:] == (64, 3)
    assert h264_traces["motion"].shape[1:] == (4,)


def test_h264_traces_differ_from_lossless_traces(h264_traces):
    assert not np.array_equal(h264_traces["cells"][:20], simulate_traces("lossless")["cells"][:20])
