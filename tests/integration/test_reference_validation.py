"""Unusual frame times and references, from the dataset's files to the result."""

import pandas as pd
import pytest

from rppg import Predictor
from tests.support.commands import get_manifest_overrides
from tests.support.layouts import load_layout
from tests.support.memory import assert_raises_within_memory
from tests.support.traces import make_traces, write_trace_dataset


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


@pytest.mark.parametrize("jumps_s", [[86_000], [3600], [1500] * 20])
class TestClockJump:
    @pytest.fixture
    def message(self, tmp_path, jumps_s):
        """Write traces with the jumps to `tmp_path`, and return the expected error message."""
        arrays = make_traces(75)
        for index, jump_s in enumerate(jumps_s):
            arrays["time_s"][300 + 10 * index :] += jump_s
        write_trace_dataset(tmp_path, {"p1": arrays})
        return f"clock jumps by {jumps_s[0]:,} s"

    def test_loading_raises_before_allocating_windows(self, tmp_path, message):
        assert_raises_within_memory(message, load_layout, "traces", tmp_path, max_bytes=50e6)

    def test_prediction_raises_before_allocating_windows(self, tmp_path, message, predictor):
        assert_raises_within_memory(message, predictor, tmp_path / "r0.npz", max_bytes=50e6)


def test_report_counts_scored_references_outside_the_band(cli, tmp_path):
    manifest = write_trace_dataset(tmp_path / "data", {"slow": 42, "usual": 80, "fast": 170})
    overrides = ["model=pos_fft", "diagnostics=false", *get_manifest_overrides(manifest)]
    output = cli.run("evaluate", *overrides)
    counts = pd.read_csv(next(output.directory.rglob("tables/counts.csv"))).iloc[0]
    assert (counts.used, counts.reference_outside_band) == (39, 26)
