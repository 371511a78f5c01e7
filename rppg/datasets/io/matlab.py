"""MATLAB v5 files. Version 7.3 is HDF5: see `rppg.datasets.io.arrays`."""

import math
import zlib
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from rppg.datasets.io.limits import check_array_size, check_file_size
from rppg.errors import UserError

HEADER_BYTES, TAG_BYTES = 128, 8
V5_HEADER_END = b"\x00\x01IM"  # the version, and the marker of little-endian byte order
# By MATLAB class. Cell arrays and structs are not supported: their headers do not give their size.
ITEM_BYTES = {"double": 8, "single": 4, "char": 4, "logical": 1} | {
    f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8)
}


def read_matlab_arrays(path: Path, *names: str) -> dict[str, np.ndarray]:
    """Return the numeric or text variables `names`, without loading the file's other variables."""
    try:
        if (file_bytes := check_file_size(path)) < (expected_bytes := _read_declared_size(path)):
            raise UserError(
                f"{path} is truncated: it has {file_bytes} bytes, and needs {expected_bytes} or "
                "more. Download it again."
            )
        for name, shape, matlab_class in whosmat(path, chars_as_strings=False):
            if name in names:
                if matlab_class not in ITEM_BYTES:
                    raise UserError(f"{path}: {name} is a {matlab_class}, not numbers or text.")
                check_array_size(path, math.prod(shape) * ITEM_BYTES[matlab_class])
        variables = loadmat(path, variable_names=names)
    except (OSError, ValueError, TypeError, NotImplementedError, MatReadError, zlib.error) as error:
        raise UserError(f"{path} cannot be read as a MATLAB v5 file: {error}.") from error
    if missing_names := [name for name in names if name not in variables]:
        raise UserError(f"{path} contains no variable {', '.join(missing_names)}.")
    return {name: np.asarray(variables[name]) for name in names}


def _read_declared_size(path: Path) -> int:
    """Return the file size in bytes that the variables' tags imply. SciPy ignores truncation."""
    with path.open("rb") as file:
        end = HEADER_BYTES
        is_v5 = file.read(HEADER_BYTES).endswith(V5_HEADER_END)
        while is_v5 and (tag := file.read(TAG_BYTES)):
            end = file.seek(end + TAG_BYTES + int.from_bytes(tag[4:], "little"))
    return end
