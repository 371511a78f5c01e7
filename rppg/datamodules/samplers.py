"""Samplers whose order depends only on the seed and the epoch."""

from collections.abc import Iterator

import numpy as np
from torch.utils.data import Sampler, SequentialSampler

from rppg.errors import UserError

MAX_SMALL_ROI_COUNT = 8  # samples with more ROIs are batched together, to reduce padding
BUCKET_BATCH_COUNT = 4  # consecutive batches within which samples are reordered


class SeededSampler(Sampler[int]):
    """Yields a permutation of the sample indices that is a function of `seed` and the epoch.

    `extra_fraction` adds that fraction of `sample_count` indices, drawn with replacement from the
    second half of a `DuplicatedDataset`.
    """

    def __init__(self, sample_count: int, seed: int, extra_fraction: float = 0.0) -> None:
        self.sample_count, self.seed = sample_count, seed
        self.extra_count = round(extra_fraction * sample_count)
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Select the permutation. Lightning calls this before every epoch."""
        self.epoch = epoch

    def __len__(self) -> int:
        return self.sample_count + self.extra_count

    def __iter__(self) -> Iterator[int]:
        rng = np.random.default_rng([self.seed, self.epoch])
        extra_indices = self.sample_count + rng.integers(self.sample_count, size=self.extra_count)
        return iter(rng.permutation(np.r_[np.arange(self.sample_count), extra_indices]).tolist())


class ShardedBatchSampler(Sampler[list[int]]):
    """Yields one rank's shard of each global batch of `batch_size` indices from `sampler`.

    To reduce padding, every `BUCKET_BATCH_COUNT` batches are reordered so that samples with few
    ROIs precede samples with many. `roi_counts` holds the ROI count for each index.
    """

    def __init__(
        self,
        sampler: SeededSampler | SequentialSampler,
        roi_counts: np.ndarray,
        batch_size: int,
        rank: int = 0,
        rank_count: int = 1,
    ) -> None:
        self.sampler = sampler  # Lightning calls `set_epoch` through this attribute name
        self.roi_counts, self.batch_size = roi_counts, batch_size
        self.rank, self.rank_count = rank, rank_count
        self.batch_count = len(shard_batches(np.arange(len(sampler)), batch_size, rank, rank_count))

    def __len__(self) -> int:
        return self.batch_count

    def __iter__(self) -> Iterator[list[int]]:
        indices = np.fromiter(self.sampler, int)
        buckets = np.arange(len(indices)) // (BUCKET_BATCH_COUNT * self.batch_size)
        indices = indices[np.lexsort([self.roi_counts[indices] > MAX_SMALL_ROI_COUNT, buckets])]
        for shard in shard_batches(indices, self.batch_size, self.rank, self.rank_count):
            yield shard.tolist()


def shard_batches(
    indices: np.ndarray, batch_size: int, rank: int, rank_count: int
) -> list[np.ndarray]:
    """Split `indices` into batches, and return the shard of each that belongs to `rank`.

    No index is dropped or repeated, so the shards of the last batch may differ in size.
    """
    if min(len(indices), batch_size) < rank_count:
        raise UserError(
            f"A batch has {min(len(indices), batch_size)} samples, fewer than the {rank_count} "
            "ranks. Reduce trainer.devices, or add samples with a shorter train_stride_s."
        )
    # A remainder with fewer samples than ranks is merged into the previous batch.
    starts = range(batch_size, len(indices) - rank_count + 1, batch_size)
    return [batch[rank::rank_count] for batch in np.split(indices, starts)]
