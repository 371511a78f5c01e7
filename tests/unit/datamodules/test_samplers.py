import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import SequentialSampler

from rppg.datamodules.samplers import SeededSampler, ShardedBatchSampler, shard_batches
from rppg.errors import UserError


def draw_indices(seed, epoch):
    sampler = SeededSampler(50, seed)
    sampler.set_epoch(epoch)
    return list(sampler)


def test_order_is_a_function_of_seed_and_epoch():
    assert draw_indices(0, 1) == draw_indices(0, 1)
    assert draw_indices(0, 1) not in (draw_indices(0, 2), draw_indices(1, 1))


def test_extra_indices_are_added_to_a_complete_permutation():
    sampler = SeededSampler(20, seed=0, extra_fraction=0.5)
    indices = sorted(sampler)
    assert len(indices) == len(sampler) == 30
    assert indices[:20] == list(range(20))
    assert all(20 <= index < 40 for index in indices[20:])


def test_samples_with_similar_roi_counts_share_a_batch():
    roi_counts = np.array([64, 3] * 4)
    sampler = ShardedBatchSampler(SequentialSampler(range(8)), roi_counts, batch_size=4)
    assert list(sampler) == [[1, 3, 5, 7], [0, 2, 4, 6]]


@settings(derandomize=True)
@given(st.integers(4, 70), st.integers(1, 5), st.integers(1, 4))
def test_shards_partition_every_batch(sample_count, shard_size, rank_count):
    indices, batch_size = np.arange(sample_count), shard_size * rank_count
    rank_shards = [
        shard_batches(indices, batch_size, rank, rank_count) for rank in range(rank_count)
    ]
    batches = [np.concatenate(shards) for shards in zip(*rank_shards, strict=True)]
    assert sorted(np.concatenate(batches)) == list(indices)
    assert all(len(batch) == batch_size for batch in batches[:-1])
    assert all(len(shard) for shards in rank_shards for shard in shards)


def test_fewer_samples_than_ranks_raises():
    with pytest.raises(UserError, match="1 samples, fewer than the 2 ranks"):
        shard_batches(np.arange(1), 4, 0, 2)
