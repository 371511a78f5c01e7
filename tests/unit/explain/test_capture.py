import pytest
import torch

from rppg.explain.capture import find_attention_blocks, pool_time, record_attention


@pytest.fixture
def attention():
    return torch.rand(32, 3, 32 * 3).softmax(-1).view(32, 3, 32, 3)


def test_recording_does_not_change_the_output(rhythmformer_input):
    with record_attention(find_attention_blocks(rhythmformer_input.model)) as records:
        actual = rhythmformer_input.predict(rhythmformer_input.features)
    assert len(records) == 6
    assert torch.equal(actual, rhythmformer_input.output)


def test_recording_removes_its_hooks(rhythmformer_input):
    with record_attention(find_attention_blocks(rhythmformer_input.model)):
        pass
    layers = rhythmformer_input.model.modules()
    assert not any(layer._forward_hooks or layer._forward_pre_hooks for layer in layers)


def test_pooled_rows_sum_to_one(attention):
    torch.testing.assert_close(pool_time(attention, 20).sum(dim=(2, 3)), torch.ones(20, 3))


def test_pooling_preserves_the_spatial_attention(attention):
    torch.testing.assert_close(pool_time(attention, 20).sum(2).mean(0), attention.sum(2).mean(0))


def test_pooling_weights_frames_by_their_overlap():
    actual = pool_time(torch.eye(3).view(3, 1, 3, 1), 2).squeeze()
    torch.testing.assert_close(actual, torch.tensor([[5 / 6, 1 / 6], [1 / 6, 5 / 6]]))
