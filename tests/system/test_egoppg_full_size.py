"""egoPPG-DB with its real frame counts, as sparse files.

Memory peaks while a single video is read, so only the first has the real frame size (about 9 GB).
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rppg.datasets import egoppg
from tests.support.commands import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    directory = tmp_path_factory.mktemp("full_size")
    metadata = json.loads(Path(egoppg.__file__).with_suffix(".json").read_text())
    for index, (subject, segments) in enumerate(metadata["segments"].items()):
        (subject_directory := directory / "egoppg" / subject).mkdir(parents=True)
        frame_count = segments["walking_3"][1]
        path = subject_directory / f"{subject}_et.npy"
        shape = (frame_count, 240, 640) if index == 0 else (frame_count, 16, 32)
        # More than 1 s of black frames counts as missing video, and equal videos count as leakage.
        pixels = np.lib.format.open_memmap(path, "w+", np.uint8, shape)[::25, 0, :20]
        pixels[:] = np.random.default_rng(int(subject)).integers(64, 256, (len(pixels), 1))
        np.save(subject_directory / f"{subject}_ppg_nose.npy", np.sin(np.arange(frame_count) / 4))
    try:
        command = [sys.executable, "-m", "tests.support.count_egoppg", directory]
        return json.loads(subprocess.check_output(command, cwd=ROOT))
    finally:
        shutil.rmtree(directory)


def test_counts_equal_the_published_counts(counts):
    assert (counts["clips"], counts["windows"]) == (10_215, 714)


def test_peak_memory_is_under_2_gb(counts):
    assert counts["peak_gb"] < 2
