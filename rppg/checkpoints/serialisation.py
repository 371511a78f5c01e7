"""Safe reading and atomic writing of torch files, and strict loading of state dicts."""

import zipfile
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rppg.errors import UserError
from rppg.files import write_atomically

MAX_LISTED_MISMATCHES = 3


def load_torch_file(path: Path, expected: str) -> dict[str, Any]:
    """Read a mapping of tensors and plain values onto the CPU, without running code from the file.

    `expected` describes the file in error messages, such as "a state dict".
    """
    if not path.is_file():
        raise UserError(f"{path} is not a file. Expected {expected}.")
    try:
        if zipfile.is_zipfile(path):  # torch writes checksums, but does not verify them
            with zipfile.ZipFile(path) as archive:
                if entry_name := archive.testzip():
                    raise ValueError(f"The checksum of {entry_name} is incorrect.")
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # a corrupt file can make the unpickler raise any exception
        raise UserError(f"{path} is corrupt, or is not {expected}.") from error


def save_torch_file(path: Path, content: dict[str, Any]) -> None:
    # Serialised in memory, because torch's file writer does not report a full disk as ENOSPC.
    torch.save(content, buffer := BytesIO())
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getbuffer())


def load_state_dict_strict(
    module: nn.Module, state_dict: Mapping[str, Tensor], source_name: str
) -> None:
    """Load `state_dict` into `module`, or raise an error that lists the mismatched tensors.

    `source_name` names the source of `state_dict` in that error.
    """
    expected = module.state_dict()
    mismatches = [f"{name} is missing" for name in expected if name not in state_dict]
    mismatches += [f"{name} is unexpected" for name in state_dict if name not in expected]
    mismatches += [
        f"{name} has shape {list(state_dict[name].shape)}, expected {list(tensor.shape)}"
        for name, tensor in expected.items()
        if name in state_dict and state_dict[name].shape != tensor.shape
    ]
    if mismatches:
        if (unlisted_count := len(mismatches) - MAX_LISTED_MISMATCHES) > 0:
            mismatches[MAX_LISTED_MISMATCHES:] = [f"and {unlisted_count} more"]
        raise UserError(
            f"{source_name} does not match this model: {'; '.join(mismatches)}. Use the model "
            "config that the weights were trained with."
        )
    module.load_state_dict(state_dict)
