import pytest

from rppg import Predictor
from rppg.video.decode import read_video_frames
from tests.support.prediction import get_simulated_video


@pytest.fixture(scope="session")
def predictor():
    return Predictor()


@pytest.fixture(scope="session")
def video(cache):
    return get_simulated_video(cache)


@pytest.fixture(scope="session")
def timed_frames(video):
    return list(read_video_frames(video))
