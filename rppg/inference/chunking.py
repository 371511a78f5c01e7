"""Splitting a long recording into overlapping chunks, which bounds the memory of inference."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rppg.dsp.sampling import MAX_DURATION_S
from rppg.preprocessing.timeline import MIN_FPS

type FrameArrays = dict[str, np.ndarray]  # `time_s` and the features, each (frames, ...)

CHUNK_DURATION_S = 300.0  # without the context
CONTEXT_S = 40.0  # on each side; exceeds a window plus the range of tracking and confidence


@dataclass(frozen=True)
class Chunk:
    """A time range of a recording, with context on each side. The defaults cover a whole recording.

    Attributes:
        arrays: the frames of the range and of its context.
        offset_s: the recording time at which `arrays["time_s"]` is 0.
        start_s, stop_s: the range without context, in recording time.
    """

    arrays: FrameArrays
    offset_s: float = 0.0
    start_s: float = 0.0
    stop_s: float = np.inf

    def contains_times(self, chunk_times_s: np.ndarray) -> np.ndarray:
        """Return whether each time, counted from `offset_s`, lies from `start_s` until `stop_s`."""
        times_s = chunk_times_s + self.offset_s + 1e-6
        return (times_s >= self.start_s) & (times_s < self.stop_s)


def split_into_chunks(blocks: Iterable[FrameArrays]) -> Iterator[Chunk]:
    """Regroup consecutive `blocks` of frames, whose `time_s` starts at 0, into chunks."""
    remaining_blocks = iter(blocks)
    buffer = next(remaining_blocks, {"time_s": np.zeros(1)})
    start_s, stop_s = 0.0, CHUNK_DURATION_S
    empty_block = {key: values[:0] for key, values in buffer.items()}  # so that one block is split
    for block in chain([empty_block], remaining_blocks):
        buffer = {key: np.concatenate([values, block[key]]) for key, values in buffer.items()}
        # A recording beyond MAX_DURATION_S is not split, so that validation reports its duration.
        while stop_s + CONTEXT_S < buffer["time_s"][-1] <= MAX_DURATION_S:
            context_index = _find_frame_index(buffer, stop_s - CONTEXT_S)
            context_frame_count = _find_frame_index(buffer, stop_s) - context_index
            if context_frame_count > MIN_FPS * CONTEXT_S:  # do not split within a gap
                yield _create_chunk(buffer, start_s, stop_s)
                buffer = {key: values[context_index:] for key, values in buffer.items()}
                start_s = stop_s
            stop_s += CHUNK_DURATION_S
    yield _create_chunk(buffer, start_s, np.inf)


def _find_frame_index(arrays: FrameArrays, time_s: float) -> int:
    """Return the index of the last frame at or before `time_s`, or 0 if there is none."""
    return max(0, int(np.searchsorted(arrays["time_s"], time_s, "right")) - 1)


def _create_chunk(buffer: FrameArrays, start_s: float, stop_s: float) -> Chunk:
    offset_s, end_s = max(0.0, start_s - CONTEXT_S), stop_s + CONTEXT_S
    stop_index = None if np.isinf(end_s) else _find_frame_index(buffer, end_s) + 2
    arrays = {key: values[:stop_index] for key, values in buffer.items()}
    # The first and last frames lie just outside the context. Moving their timestamps onto its
    # boundaries gives the chunk every window of the recording's grid.
    times_s = arrays["time_s"].copy()
    times_s[0], times_s[-1] = offset_s, min(times_s[-1], end_s)
    return Chunk(arrays | {"time_s": times_s - offset_s}, offset_s, start_s, stop_s)
