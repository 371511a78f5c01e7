"""No command uses the network."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import torch

from rppg.simulate.dataset import Simulation
from tests.support import golden
from tests.support.commands import FAST_TRAINING_OVERRIDES, STORED_DIRECTORY

DATASET = "dataset=manifest dataset.root=data"
COMMAND_LINES = [
    f"prepare {DATASET}",
    f"train -m {DATASET} {' '.join(FAST_TRAINING_OVERRIDES)} protocol.margin_s=0",
    f"evaluate {DATASET} diagnostics=false",
    "explain runs=train steps=2 chance=false",
    "predict input=data/s01-c1.mkv",
    "report runs=evaluate",
    "convert weights=weights.pth model=factorizephys dataset=pure",
    "export checkpoint=model.ckpt",
]
SCRIPT = """
import sys
from importlib import import_module
for command, *arguments in map(str.split, sys.argv[1:]):
    arguments += ["cache=cache", f"output={command}"]
    import_module(f"rppg.commands.{command}").main(arguments)
"""


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_command_opens_a_network_connection(tmp_path):
    """strace also traces W&B's service, the video workers and the C++ libraries."""
    Simulation(n_subjects=3, duration_s=12, fps=15, size_px=96).write(tmp_path / "data", workers=1)
    torch.save(golden.generate_state_dict("factorizephys"), tmp_path / "weights.pth")
    shutil.copy(STORED_DIRECTORY / "job" / "model.ckpt", tmp_path)
    traced_calls = "--trace=connect,sendto,sendmsg,sendmmsg,listen,bind,execve"
    strace = ["strace", "--follow-forks", "--seccomp-bpf", traced_calls, "--output=calls.txt"]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("WANDB_", "ORT_"))
    }
    command = [*strace, sys.executable, "-c", SCRIPT, *COMMAND_LINES]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=900)

    calls = (tmp_path / "calls.txt").read_text().splitlines()
    assert any("wandb-core" in call for call in calls), "W&B's service was not traced."
    assert any("AF_UNIX" in call for call in calls), "No socket call was traced."
    # On import, urllib3 binds ::1 to detect IPv6. It never listens on that socket.
    network_calls = [call for call in calls if "AF_INET" in call]
    assert [call for call in network_calls if not re.search(r'bind\(.*"::1"', call)] == []
