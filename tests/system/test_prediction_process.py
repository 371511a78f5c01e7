"""The effects of prediction on its process and on the temporary directory."""

import signal
import subprocess
import sys

from tests.support.commands import ROOT
from tests.support.networks import get_small_model_overrides
from tests.support.photographs import render_frames, write_frames
from tests.support.prediction import predict_with_temporary_directory, write_untrained_checkpoint
from tests.support.processes import ForkedProcess, wait_until

HOST_PROGRAM = """
import os, torch
state = torch.get_rng_state()
import rppg
rppg.Predictor().stream()
assert torch.equal(torch.get_rng_state(), state)
assert not [name for name in os.environ if name.startswith("OPENCV_IO")]
"""


def test_sigterm_removes_the_temporary_face_crops(cli, tmp_path):
    model_overrides = get_small_model_overrides("physnet")
    checkpoint = write_untrained_checkpoint(tmp_path / "a.ckpt", *model_overrides)
    video = write_frames(tmp_path / "a.avi", render_frames(30))
    (temporary_directory := tmp_path / "tmp").mkdir()
    arguments = cli.build_arguments("predict", [f"input={video}", f"checkpoint={checkpoint}"])
    process = ForkedProcess(
        predict_with_temporary_directory, temporary_directory, arguments, log_path=tmp_path / "log"
    )
    wait_until(lambda: any(temporary_directory.rglob("*frames*")) or process.poll() is not None)
    assert process.poll() is None, process.log
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 128 + signal.SIGTERM
    assert not [path for path in temporary_directory.rglob("*") if path.is_file()]


def test_predictor_preserves_the_global_state_of_its_host_program():
    subprocess.run([sys.executable, "-c", HOST_PROGRAM], cwd=ROOT, check=True)
