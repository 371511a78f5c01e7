"""Simulated faces in the layouts of MMPD, UBFC-Phys, COHFACE, SCAMPS and iBVP."""

import numpy as np
import pandas as pd
import pytest

from rppg.simulate.dataset import LAYOUTS, Simulation
from rppg.video.opencv import cv2
from rppg.video.rois import extract_traces
from tests.support.layouts import list_layout
from tests.support.preprocessing import estimate_windows

ATTRIBUTES = ["light", "motion", "skin_type"]


@pytest.mark.parametrize("layout", ["mmpd", "ubfc_phys", "cohface", "scamps", "ibvp"])
def test_pos_recovers_the_planted_rate(tmp_path, layout):
    simulated = Simulation(layout, n_subjects=1, duration_s=13, size_px=96).simulate_recording(0, 0)
    LAYOUTS[layout].write_recording(tmp_path, simulated)
    (recording,) = list_layout(layout, tmp_path).recordings
    traces = extract_traces(recording.read_frames(), landmark_interval=3)
    labels = recording.read_labels(traces["time_s"])
    times_s = labels.frame_times_s
    windows = estimate_windows(
        {"time_s": times_s, "rgb": traces["rgb"], "ppg": labels.ppg.interpolate(times_s)}
    )
    planted_bpm = [
        simulated.rate_bpm.interpolate(start_s + np.arange(0, 10, 0.1)).mean()
        for start_s in windows.start_s
    ]
    assert len(windows) == 7
    assert np.abs(windows.hr_bpm.to_numpy() - planted_bpm).mean() < 1.5
    assert np.abs(windows.reference_bpm.to_numpy() - planted_bpm).mean() < 1


def test_face_is_tracked_at_the_resolution_of_mini_mmpd():
    """The frames are 80 by 60 pixels, with a face 22 pixels wide."""
    simulation = Simulation("mmpd", 2, duration_s=11, size_px=128, noise_levels=3)
    simulated = simulation.simulate_recording(0, 0)
    faces = (
        cv2.resize(frame, (44, 44), interpolation=cv2.INTER_AREA) for frame in simulated.frames
    )
    frames = (np.pad(face, ((18, 18), (8, 8), (0, 0)), "edge") for face in faces)
    traces = extract_traces(zip(simulated.frame_times_s, frames, strict=True), landmark_interval=3)
    windows = estimate_windows(traces | {"ppg": simulated.ppg.interpolate(traces["time_s"])})
    assert np.isfinite(traces["rgb"]).all()
    assert np.abs(windows.hr_bpm - windows.reference_bpm).to_numpy().mean() < 1.5


@pytest.fixture(scope="module")
def mmpd_job(create_cli, tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    Simulation("mmpd", 3, 2, duration_s=11, size_px=64).write(directory / "mmpd", workers=1)
    return create_cli().run(
        "train",
        *("dataset=mmpd", f"data_dir={directory}", "workers=1", "protocol.margin_s=0"),
        *("model=wsfg", "model.size_px=[16,16]", "model.width=4", "trainer.max_epochs=1"),
        *("split=fixed", "split.test=[subject1,subject2]", "split.val=[]"),
    )


@pytest.fixture(scope="module")
def rescored_job(create_cli, mmpd_job):
    return create_cli().run("report", f"runs={mmpd_job.directory}", "protocol=toolbox")


def read_breakdown(output, attribute):
    return pd.read_csv(next(output.directory.rglob(f"tables/{attribute}.csv"))).set_index(attribute)


def test_mmpd_attributes_are_columns_of_the_windows(mmpd_job):
    attributes = mmpd_job.windows.groupby("recording")[ATTRIBUTES].first()
    assert attributes.loc["p2_1"].tolist()[:2] == ["LED-high", "Rotation"]
    assert attributes.skin_type.nunique() == 2
    assert attributes.skin_type.between(3, 6).all()


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_report_breaks_the_error_down_by_attribute(mmpd_job, attribute):
    scored = mmpd_job.windows.query("unscored.isna()")
    expected_bpm = (scored.hr_bpm - scored.reference_bpm).abs().groupby(scored[attribute]).mean()
    breakdown = read_breakdown(mmpd_job, attribute)
    np.testing.assert_allclose(breakdown.mae_bpm, expected_bpm[breakdown.index], rtol=1e-4)


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_rescoring_keeps_the_breakdown_by_attribute(mmpd_job, rescored_job, attribute):
    breakdown = read_breakdown(rescored_job, attribute)
    assert list(breakdown.index) == list(read_breakdown(mmpd_job, attribute).index)
    assert breakdown.recordings.tolist() == [2, 2]
