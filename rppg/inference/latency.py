"""Latency per window of each inference stage."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from rppg.inference.estimator import Estimator
from rppg.inference.precision import use_precision
from rppg.models.factory import count_parameters
from rppg.preprocessing.recording import PreprocessedRecording

MAX_REPEAT_COUNT = 5
TIME_BUDGET_MS = 500  # per stage; no repetition starts after it is spent


@torch.inference_mode()
def measure_latency(
    estimator: Estimator, recordings: Sequence[PreprocessedRecording]
) -> dict[str, Any]:
    """Time the stages on the longest of `recordings`, and return the content of cost.json.

    Face tracking runs once per recording, so its time is divided by the window count.
    """
    device = estimator.device
    summary = {
        "parameters": count_parameters(estimator.model),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "threads": torch.get_num_threads(),
    }
    longest = max(recordings, key=lambda recording: recording.window_count)
    if not longest.window_count:
        return summary
    tracking_s = float(longest.arrays.get("elapsed_s", np.nan))
    with use_precision(estimator.precision, device):
        latencies_ms = estimator.measure_stage_latencies(
            longest, partial(_measure_median_ms, device)
        )
    return summary | {"tracking_ms": 1000 * tracking_s / longest.window_count} | latencies_ms


def _measure_median_ms(device: torch.device, run_stage: Callable[[], object]) -> float:
    durations_ms: list[float] = []
    while len(durations_ms) < MAX_REPEAT_COUNT and sum(durations_ms) < TIME_BUDGET_MS:
        start_s = time.perf_counter()
        run_stage()
        torch.get_device_module(device).synchronize()
        durations_ms.append(1000 * (time.perf_counter() - start_s))
    return float(np.median(durations_ms))
