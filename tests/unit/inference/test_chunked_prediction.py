import numpy as np
import pytest

from rppg import Predictor
from rppg.inference import chunking
from tests.support.traces import make_traces


@pytest.fixture(scope="module", params=[True, "causal"], ids="track={}".format)
def predictions(request, tmp_path_factory):
    """The chunked and the unchunked prediction for a recording with a gap at a chunk boundary."""
    traces, path = make_traces(75, duration_s=260), tmp_path_factory.mktemp("gap") / "traces.npz"
    is_retained = (traces["time_s"] < 105) | (traces["time_s"] > 190)
    np.savez(path, **{key: values[is_retained] for key, values in traces.items()})
    predictor = Predictor(track=request.param)
    unchunked = predictor(path)
    assert unchunked.windows.hr_bpm.count() > 250
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(chunking, "CHUNK_DURATION_S", 50.0)
        return predictor(path), unchunked


def test_chunking_preserves_the_window_grid(predictions):
    actual, expected = (prediction.windows[["start_s", "reason"]] for prediction in predictions)
    assert actual.equals(expected)


def test_chunking_preserves_the_heart_rates(predictions):
    actual, expected = (prediction.windows.hr_bpm for prediction in predictions)
    np.testing.assert_allclose(actual, expected, atol=0.02)


def test_chunking_preserves_the_bvp(predictions):
    actual, expected = (prediction.pulse.values for prediction in predictions)
    np.testing.assert_allclose(actual, expected, atol=0.02)
