"""Commands configure their process. The library leaves its host program's process unchanged."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch

from rppg import Predictor
from rppg.inference.precision import disable_tf32
from tests.support.commands import ROOT
from tests.support.processes import ForkedProcess
from tests.support.traces import make_traces

# Prints whether a 30 MB block is mapped separately (field 3 of mallinfo2 is hblks, the number of
# such blocks), and whether the environment, the garbage collector and logging are unchanged.
PROCESS_STATE_SCRIPT = """
import ctypes, gc, logging, os, sys
class Mallinfo(ctypes.Structure):
    _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Mallinfo
def read_state():
    return dict(os.environ), gc.get_threshold(), list(logging.getLogger("rppg").handlers)
initial_state = read_state()
import rppg
if sys.argv[1] == "command":
    from rppg.commands.main import run_command
    run_command(lambda _: None, None, [])
mapped_count = libc.mallinfo2().field3
block = bytearray(30 * 2**20)
print(libc.mallinfo2().field3 > mapped_count, read_state() == initial_state)
"""
TELEMETRY_SCRIPT = """
import os
from rppg.commands.main import run_command
run_command(lambda _: None, None, [])
print(os.environ["WANDB_ERROR_REPORTING"], os.environ["ORT_DISABLE_TELEMETRY"])
"""


def run_script(script, *arguments):
    """Return the words that `script` prints, in an environment without the commands' variables."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("WANDB", "ORT", "THP"))
    }
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True).split()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads glibc's mallinfo2")
@pytest.mark.parametrize(("caller", "expected"), [("import", "True"), ("command", "False")])
def test_only_a_command_configures_the_process(caller, expected):
    assert run_script(PROCESS_STATE_SCRIPT, caller) == [expected, expected]


def test_command_disables_the_telemetry_of_libraries():
    assert run_script(TELEMETRY_SCRIPT) == ["false", "1"]


CUDA_SWITCHES = [
    f"backends.{name}.fp32_precision" for name in ("cudnn.conv", "cudnn.rnn", "cuda.matmul")
]
CPU_SWITCHES = [f"backends.mkldnn.{name}.fp32_precision" for name in ("conv", "rnn", "matmul")]
ALL_SWITCHES = [
    *CUDA_SWITCHES,
    *CPU_SWITCHES,
    "backends.cudnn.fp32_precision",
    "backends.mkldnn.fp32_precision",
    "backends.fp32_precision",
    "backends.cudnn.allow_tf32",
    "backends.cuda.matmul.allow_tf32",
    "torch.get_float32_matmul_precision()",
    "backends.cudnn.benchmark",
]
NAMESPACE = {"torch": torch, "backends": torch.backends}


def read_switch(expression):
    try:
        return eval(expression, NAMESPACE)
    except RuntimeError:  # a legacy switch that disagrees with the new ones
        return "raises"


def read_all_switches():
    """Return the switches under each generic precision, which shows the ones that inherit it."""
    states = []
    for generic_precision in ("ieee", "tf32", torch.backends.fp32_precision):
        torch.backends.fp32_precision = generic_precision
        states.append([read_switch(expression) for expression in ALL_SWITCHES])
    return states


def check_tf32_switches(host_statement, traces_path):
    predictor = Predictor()
    exec(host_statement, NAMESPACE)
    expected_states = read_all_switches()
    with disable_tf32(torch.device("cpu")):
        assert set(map(read_switch, CPU_SWITCHES)) == {"ieee"}
    assert abs(predictor(traces_path).hr_bpm - 75) < 1
    assert read_all_switches() == expected_states
    with disable_tf32(torch.device("cuda")):
        assert set(map(read_switch, CUDA_SWITCHES)) == {"ieee"}
        assert "raises" in expected_states[-1] or not torch.backends.cudnn.allow_tf32
    assert read_all_switches()[-1] == expected_states[-1]


@pytest.mark.parametrize(
    "host_statement",
    [
        "pass",
        "backends.cudnn.conv.fp32_precision = 'ieee'",
        "backends.cudnn.rnn.fp32_precision = 'ieee'; backends.cudnn.conv.fp32_precision = 'tf32'",
        "backends.cudnn.fp32_precision = 'tf32'; backends.cuda.matmul.fp32_precision = 'tf32'",
        "backends.fp32_precision = 'ieee'",
        "backends.cudnn.allow_tf32 = False; backends.cuda.matmul.allow_tf32 = True",
        "torch.set_float32_matmul_precision('medium')",
    ],
)
def test_predictor_restores_the_tf32_switches_of_its_host(tmp_path, host_statement):
    """Each case has its own process, because torch's API cannot restore the initial state."""
    np.savez(traces_path := tmp_path / "traces.npz", **make_traces(75, duration_s=11))
    process = ForkedProcess(
        check_tf32_switches, host_statement, traces_path, log_path=tmp_path / "process.log"
    )
    assert process.wait() == 0, process.log


def test_command_that_creates_an_optimizer_exits_silently():
    """Creating an optimizer imports Triton, which reports uncollected objects at exit."""
    script = (
        "from rppg.process import configure_process; configure_process();"
        "import torch; torch.optim.Adam([torch.zeros(1)])"
    )
    process = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True)
    assert (process.returncode, process.stderr) == (0, b"")
