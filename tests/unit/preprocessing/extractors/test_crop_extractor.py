from types import SimpleNamespace

import numpy as np
import pytest

from rppg.preprocessing.extractors.crops import CropExtractor
from rppg.preprocessing.inputs.clips import ClipInputSpec
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("fps", [30, 20], ids=["native rate", "resampled"])
def test_crops_in_memory_give_the_same_clip_as_a_cache_entry(fps, channels, tmp_path):
    crops = np.random.default_rng(0).integers(0, 256, (60, 6, 8, 3), np.uint8)
    crops[20:25] = 0  # no face
    source = SimpleNamespace(is_cropped=True, read_frames=lambda: enumerate(crops))
    extractor = CropExtractor((6, 8), channels, landmark_interval=6)
    extractor.write_entry(source, tmp_path / "entry.npz")
    spec = ClipInputSpec(24, fps, (6, 8), channels, "diff_normalised", (40, 200))

    def read_clip(video_arrays):
        recording = preprocess_traces(video_arrays | make_traces(75, duration_s=2))
        return spec.build_inputs(recording).read_clip_inputs(7, spec)

    expected = read_clip(extractor.read_entry(tmp_path / "entry.npz"))
    np.testing.assert_equal(read_clip(extractor.pack_crops(crops)), expected)
