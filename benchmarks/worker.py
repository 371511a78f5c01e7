"""Time one implementation. This script imports neither rppg-lab nor a peer.

An implementation is a function in a module of this directory. It does its set-up and returns the
workload to time. The workload may return a dict of metrics. In it, `elapsed_s` replaces the
measured time of the call, and `is_warm` states that the call included its own warm-up.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Workload = Callable[[], object]

MAX_CALLS = 5
TIME_BUDGET_S = 5.0


def _get_active_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def read_clock_s() -> float:
    """Return `perf_counter()` after all queued CUDA kernels have finished."""
    if cuda := _get_active_cuda():
        cuda.synchronize()
    return time.perf_counter()


def _measure_call(workload: Workload | None) -> dict[str, Any]:
    started_s = read_clock_s()
    result = workload() if workload else None
    return {"elapsed_s": read_clock_s() - started_s} | (result if isinstance(result, dict) else {})


def main(function: str, arguments_json: str, mode: str, metrics_path: str) -> None:
    module_name, function_name = function.split(".")
    create_workload = getattr(importlib.import_module(module_name), function_name)
    workload = create_workload(**json.loads(arguments_json))

    calls = [_measure_call(workload)]
    if mode == "warm" and "is_warm" not in calls[0]:
        calls, deadline_s = [_measure_call(workload)], time.perf_counter() + TIME_BUDGET_S
        while len(calls) < MAX_CALLS and time.perf_counter() + calls[-1]["elapsed_s"] < deadline_s:
            calls.append(_measure_call(workload))
    metrics = min(calls, key=lambda call: call["elapsed_s"])
    if cuda := _get_active_cuda():
        metrics["gpu_mb"] = cuda.max_memory_allocated() / 2**20
    Path(metrics_path).write_text(json.dumps(metrics))


if __name__ == "__main__":
    main(*sys.argv[1:])
