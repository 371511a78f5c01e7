"""Process-wide settings for commands and their workers. Importing `rppg` applies none of them."""

import atexit
import ctypes
import gc
import os
import platform
import sys

from rppg.console import configure_logging

MB = 2**20
MALLOPT_PARAMETERS = {
    -1: 128 * MB,  # M_TRIM_THRESHOLD: the freed memory that a heap retains
    -2: 16 * MB,  # M_TOP_PAD
    -3: 32 * MB,  # M_MMAP_THRESHOLD, at glibc's maximum
    -8: 2,  # M_ARENA_MAX: otherwise each thread's heap retains M_TRIM_THRESHOLD
}


def configure_process() -> None:
    """Set up a command, worker, rank or launcher task: telemetry, logging, memory management."""
    # W&B (even offline) and ONNX Runtime send telemetry by default. They read these on import.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    configure_logging()
    configure_allocator()
    configure_garbage_collector()


def configure_allocator() -> None:
    """Reuse freed pages. Page faults for new frames and activations cost up to 1/3 of the time."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch requests transparent huge pages
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in MALLOPT_PARAMETERS.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def configure_garbage_collector() -> None:
    """Collect less often: scanning the imported modules costs 1 s, half of it at exit."""
    gc.set_threshold(50_000)
    atexit.register(_skip_final_collection)


def _skip_final_collection() -> None:
    # Triton, which training imports, prints a leak report unless its objects are collected.
    if "triton" not in sys.modules:
        gc.freeze()
