import numpy as np
import pytest

from rppg.errors import UserError
from rppg.preprocessing.frame_store import FrameStore, FrameWriter

FRAMES = np.random.default_rng(0).integers(0, 256, (37, 5, 4, 3), np.uint8)


@pytest.fixture
def store(tmp_path):
    with (path := tmp_path / "frames").open("wb") as file:
        writer = FrameWriter(file)
        for frame in FRAMES:
            writer.add_frame(frame)
        writer.flush()
    return FrameStore(path, np.array(writer.offsets), FRAMES.shape[1:])


def test_every_frame_range_round_trips(store):
    for start, stop in zip(*np.triu_indices(len(FRAMES) + 1, 1), strict=True):
        assert np.array_equal(store.read_frames(start, stop), FRAMES[start:stop])


def test_flipped_bit_is_reported_as_corruption(store):
    content = bytearray(store.path.read_bytes())
    content[100] ^= 1
    store.path.write_bytes(content)
    with pytest.raises(UserError, match="corrupt"):
        store.read_frames(0, 1)
