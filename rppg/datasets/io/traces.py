"""The .npz format of RGB traces, used by manifests and by the cache."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from rppg.datasets.io.arrays import NPY_ERRORS, Shape, read_npy_header
from rppg.datasets.io.limits import check_array_size, check_file_size
from rppg.errors import UserError

TRACE_KEYS = (
    "time_s", "rgb", "ppg", "centre_px", "elapsed_s", "cells", "motion", "background", "change",
)  # fmt: skip
FLOAT32_KEYS = ("cells", "background")  # the largest arrays; all others are read as float64
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError)  # of corrupt or encrypted archives
# Other methods decompress a whole block at once, so its size cannot be limited.
COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def read_traces(path: Path) -> dict[str, np.ndarray]:
    """Return `time_s` (n,), `rgb` (n, n_rois, 3), and the other TRACE_KEYS that are present."""
    check_file_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
            entries = {key: entries[key] for key in TRACE_KEYS if key in entries}
            _check_shapes(path, _read_shapes(path, archive, entries))
            arrays = {}
            for key, entry in entries.items():
                with archive.open(entry) as file:
                    array = npy.read_array(file, allow_pickle=False)
                arrays[key] = np.asarray(array, _get_dtype(key))
    except (*NPY_ERRORS, *ZIP_ERRORS) as error:
        raise UserError(f"{path} cannot be read as an .npz of numbers: {error}.") from error
    return arrays | {"rgb": arrays["rgb"].reshape(len(arrays["rgb"]), -1, 3)}


def _get_dtype(key: str) -> np.dtype:
    return np.dtype(np.float32 if key in FLOAT32_KEYS else np.float64)


def _read_shapes(
    path: Path, archive: zipfile.ZipFile, entries: dict[str, zipfile.ZipInfo]
) -> dict[str, Shape]:
    """Return the shapes in the arrays' headers, after checking the memory that they would need."""
    if any(entry.compress_type not in COMPRESSION_METHODS for entry in entries.values()):
        raise ValueError("it was not written by numpy.savez or numpy.savez_compressed")
    check_array_size(path, sum(entry.file_size for entry in entries.values()))
    shapes = {}
    for key, entry in entries.items():
        with archive.open(entry) as file:
            shapes[key], _ = read_npy_header(file)
    check_array_size(
        path, sum(math.prod(shape) * _get_dtype(key).itemsize for key, shape in shapes.items())
    )
    return shapes


def _check_shapes(path: Path, shapes: dict[str, Shape]) -> None:
    rgb_shape, time_shape = shapes.get("rgb", ()), shapes.get("time_s")
    is_rgb = len(rgb_shape) in (2, 3) and rgb_shape[-1] == 3 and 0 not in rgb_shape
    if not (is_rgb and rgb_shape[:1] == time_shape == shapes.get("ppg", time_shape)):
        raise UserError(
            f"{path} needs time_s (n,), rgb (n, ROIs, 3) and optionally ppg (n,), but has {shapes}."
        )
    frame_count = rgb_shape[0]
    expected_shapes = {"motion": (frame_count, 4), "change": (frame_count,)} | {
        key: (frame_count, *(shapes.get(key, ())[1:2] or (1,)), 3)
        for key in ("cells", "background")
    }
    for key, expected_shape in expected_shapes.items():
        if shapes.get(key, expected_shape) != expected_shape:
            raise UserError(f"{path}: {key} has the shape {shapes[key]}, not {expected_shape}.")
