"""Lossless storage of small uint8 frames, with random access to any clip.

The file is a sequence of Zstandard blocks. Each block has its first frame, and then the differences
between consecutive frames, modulo 256.
"""

from compression import zstd
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from rppg.errors import UserError

BLOCK_FRAMES = 16
# Sensor noise has few repeated sequences, so nearly all the compression comes from entropy coding.
ZSTD_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.hash_log: 6,
    zstd.CompressionParameter.checksum_flag: 1,
}


class FrameSource(Protocol):
    def read_frames(self, start: int, stop: int) -> np.ndarray:
        """Return uint8 (stop − start, height, width, channels). The caller must not modify it."""


class FrameWriter:
    """Writes frames of one shape to `file`. Call `flush` after the last frame.

    Attributes:
        offsets: the byte offset of each block, followed by the size of the file.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.offsets = file, [0]
        self.block: list[np.ndarray] = []

    def add_frame(self, frame: np.ndarray) -> None:
        self.block.append(frame)
        if len(self.block) == BLOCK_FRAMES:
            self.flush()

    def flush(self) -> None:
        if self.block:
            differences = np.diff(self.block, axis=0, prepend=np.uint8(0))
            compressed = zstd.compress(differences.data, options=ZSTD_OPTIONS)
            self.offsets.append(self.offsets[-1] + self.file.write(compressed))
            self.block = []


@dataclass(frozen=True)
class FrameStore:
    """A `FrameSource` that reads the file of a `FrameWriter`.

    Attributes:
        offsets: `FrameWriter.offsets`.
        frame_shape: height, width and channels.
    """

    path: Path
    offsets: np.ndarray
    frame_shape: tuple[int, int, int]

    def read_frames(self, start: int, stop: int) -> np.ndarray:
        first_block, last_block = start // BLOCK_FRAMES, (stop - 1) // BLOCK_FRAMES
        offsets = self.offsets[first_block : last_block + 2].astype(int)
        with self.path.open("rb") as file:
            file.seek(offsets[0])
            frames = np.concatenate([self._read_block(file, size) for size in np.diff(offsets)])
        for index in range(len(frames)):  # ten times as fast as cumsum along this axis
            if index % BLOCK_FRAMES:
                frames[index] += frames[index - 1]
        first_frame = first_block * BLOCK_FRAMES
        return frames[start - first_frame : stop - first_frame]

    def _read_block(self, file: BinaryIO, byte_count: int) -> np.ndarray:
        try:
            differences = zstd.decompress(file.read(byte_count))
        except zstd.ZstdError as error:
            raise UserError(
                f"The cache file {self.path} is corrupt. Delete it, and run the command again."
            ) from error
        return np.frombuffer(differences, np.uint8).reshape(-1, *self.frame_shape)


@dataclass(frozen=True)
class FrameBuffer:
    """A `FrameSource` over `frames` (frames, height, width, channels) in memory."""

    frames: np.ndarray

    def read_frames(self, start: int, stop: int) -> np.ndarray:
        return self.frames[start:stop]
