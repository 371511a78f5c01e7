"""Videos and signals that are stored as arrays, in NumPy, MATLAB and HDF5 files."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from rppg.datasets.io.limits import check_array_size, check_file_size, check_row_count
from rppg.errors import UserError

CHUNK_FRAMES = 32
NUMERIC_KINDS = "fiu"
NPY_ERRORS = (OSError, ValueError, EOFError, SyntaxError, TokenError, TypeError)  # of corrupt files

type Shape = tuple[int, ...]


def read_npy_header(file: IO[bytes]) -> tuple[Shape, np.dtype]:
    """Return the shape and dtype of an .npy stream; raise ValueError unless it is numeric."""
    is_version_1 = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.kind not in NUMERIC_KINDS or min(shape, default=0) < 0:
        raise ValueError(f"its dtype is {dtype} and its shape {shape}")
    return shape, dtype


def map_npy_array(path: Path) -> np.ndarray:
    """Return the numeric array of an .npy file as a read-only memory map."""
    file_bytes = check_file_size(path)
    try:
        with path.open("rb") as file:
            shape, dtype = read_npy_header(file)
            expected_bytes = file.tell() + math.prod(shape) * dtype.itemsize
        if file_bytes < expected_bytes:
            raise UserError(
                f"{path} is truncated: it has {file_bytes} bytes, and needs {expected_bytes}. "
                "Download it again."
            )
        return npy.open_memmap(path, mode="r")
    except NPY_ERRORS as error:
        raise UserError(f"{path} cannot be read as an array of numbers: {error}.") from error


@contextmanager
def open_hdf5_array(path: Path, name: str) -> Generator[Any]:
    """Open the numeric `h5py.Dataset` called `name`, which is read only as it is sliced."""
    import h5py

    check_file_size(path)
    try:
        with h5py.File(path, "r", locking=False) as file:  # cluster storage often has no locks
            # Links and external or virtual storage could read other files, so they are rejected.
            is_hard_link = isinstance(file.get(name, getlink=True), h5py.HardLink)
            array = file[name] if is_hard_link else None
            if not isinstance(array, h5py.Dataset) or array.external or array.is_virtual:
                raise UserError(f"{path} contains no array {name}. Its keys are {list(file)}.")
            if array.dtype.kind not in NUMERIC_KINDS or not array.size:
                raise UserError(f"{path}: {name} contains no numbers.")
            value_count = max(array.size, math.prod(array.chunks or ()))
            check_array_size(path, value_count * array.dtype.itemsize)
            yield array
    except (OSError, KeyError, RuntimeError, ValueError, TypeError) as error:
        raise UserError(f"{path} cannot be read as HDF5: {error}.") from error


def read_hdf5_series(path: Path, name: str) -> np.ndarray:
    """Return the row or column vector called `name` as (n,) floats."""
    with open_hdf5_array(path, name) as array:
        return to_series(array, path, name)


def to_series(array: Any, path: Path, name: str) -> np.ndarray:
    """Return a row or column vector as (n,) floats. `path` and `name` are for error messages."""
    if array.dtype.kind not in NUMERIC_KINDS or array.size < 2 or array.size not in array.shape:
        raise UserError(
            f"{path}: {name} must be a vector of numbers, but has dtype {array.dtype} and shape "
            f"{array.shape}."
        )
    check_row_count(path, array.size)
    return np.asarray(array, float).ravel()


def check_frame_size(path: Path, size_px: Shape) -> None:
    from rppg.video.opencv import MAX_SIDE_PX

    if not 0 < min(size_px) <= max(size_px) <= MAX_SIDE_PX:
        raise UserError(
            f"{path} has frames of {size_px} pixels; each side must be 1 to {MAX_SIDE_PX}."
        )


def read_array_frames(
    read_chunk: Callable[[slice], np.ndarray], shape: Shape, fps: float, path: Path
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the time in seconds and the uint8 image of each frame of a video array.

    Args:
        read_chunk: returns a slice of the frames, as uint8 or as floats from 0 to 1.
        shape: the video's (n_frames, height, width, 3).
    """
    if len(shape) != 4 or shape[-1] != 3:
        raise UserError(f"{path} needs a video of (frames, height, width, 3), but has {shape}.")
    check_frame_size(path, shape[1:3])
    for start in range(0, shape[0], CHUNK_FRAMES):
        chunk = read_chunk(slice(start, start + CHUNK_FRAMES))
        if chunk.dtype != np.uint8:
            # Resized video overshoots 0 to 1 slightly. A larger excess means another scale.
            if chunk.dtype.kind != "f" or not -0.5 < chunk.min() <= chunk.max() < 1.5:
                raise UserError(f"{path}: the video's {chunk.dtype} values are not from 0 to 1.")
            chunk = np.rint(255 * chunk).clip(0, 255).astype(np.uint8)
        for index, image in enumerate(np.ascontiguousarray(chunk), start=start):
            yield index / fps, image
