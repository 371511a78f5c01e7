"""From simulated video to a heart rate: through each layout's writer and reader, or `Predictor`."""

import numpy as np
import pytest

from rppg import Predictor
from rppg.report.rendering import SIMULATION_NOTICE
from rppg.simulate.dataset import Simulation
from rppg.video.encode import write_video
from tests.support.commands import get_manifest_overrides
from tests.support.faces import remove_face, simulate_face_frames
from tests.support.preprocessing import run_tasks_in_process
from tests.support.traces import write_trace_dataset


@pytest.mark.parametrize(
    ("layout", "dataset", "fps"),
    [
        ("manifest", "manifest", 30),
        ("pure", "pure", 15),
        ("ubfc", "ubfc", 23.3),
        ("ubfc1", "ubfc", 15),
        ("bh", "bh", 23.3),
        ("ncku", "ncku", 50),
    ],
)
def test_pos_recovers_the_planted_heart_rate(cli, tmp_path, monkeypatch, layout, dataset, fps):
    monkeypatch.setattr("rppg.simulate.tasks.run_tasks", run_tasks_in_process)
    monkeypatch.setattr("rppg.preprocessing.cache.run_tasks", run_tasks_in_process)
    size_px = 192 if layout == "bh" else 128  # BH-rPPG's first condition is low light
    simulation = Simulation(
        layout, n_subjects=2, duration_s=14, fps=fps, size_px=size_px, seed=round(fps)
    )
    simulation.write(tmp_path / "data")
    output = cli.run(
        "evaluate",
        f"dataset={dataset}",
        f"dataset.root={tmp_path / 'data'}",
        "protocol.margin_s=0",
        "diagnostics=false",
        "report=false",
    )
    assert output.metrics["recordings"]["used"] == 2
    for subject_index, (_, windows) in enumerate(output.windows.groupby("subject")):
        planted_bpm = simulation.simulate_recording(subject_index, 0).rate_bpm
        window_times_s = windows.start_s.to_numpy()[:, None] + np.arange(0, 10, 0.1)
        expected_bpm = planted_bpm.interpolate(window_times_s).mean(axis=1)
        assert np.abs(windows.hr_bpm.to_numpy() - expected_bpm).mean() < 1.5
        assert (windows.reference_bpm - expected_bpm).abs().mean() < 1


def predict_frames(frames, directory):
    write_video(directory / "video.mkv", frames, np.arange(len(frames)) / 30)
    return Predictor()(directory / "video.mkv")


@pytest.fixture(scope="module")
def windows_with_absences(tmp_path_factory):
    """Predictions for 30 s of video without a face at 3.3–3.9 s and at 12–17 s."""
    frames = simulate_face_frames(0.3, 30, size_px=128)
    frames = remove_face(remove_face(frames, 100, 118), 360, 510)
    return predict_frames(frames, tmp_path_factory.mktemp("absences")).windows


def test_windows_that_overlap_a_long_absence_have_no_estimate(windows_with_absences):
    windows = windows_with_absences.query("end_s > 12.2 and start_s < 16.8")
    assert set(windows.reason) == {"no face or no frames"}
    assert windows.hr_bpm.isna().all()


def test_brief_absence_does_not_affect_the_estimate(windows_with_absences):
    windows = windows_with_absences.query("end_s < 11.6 or start_s > 17.4")
    assert len(windows) > 8
    np.testing.assert_allclose(windows.hr_bpm, 70, atol=1.5)


def test_face_partly_outside_the_image_gets_an_estimate(tmp_path):
    frames = np.ascontiguousarray(simulate_face_frames(0.3, 11)[:, :, :120])
    assert predict_frames(frames, tmp_path).hr_bpm == pytest.approx(70, abs=1)


def has_simulation_notice(output):
    return SIMULATION_NOTICE in (output.directory / "report.html").read_text()


@pytest.fixture(scope="module")
def evaluations(create_cli, tmp_path_factory):
    """Evaluations of one dataset with its simulation marker, and after the marker's removal."""
    manifest = write_trace_dataset(tmp_path_factory.mktemp("data"), {"a": 70}, duration_s=11)
    overrides = [*get_manifest_overrides(manifest), "protocol.margin_s=0", "diagnostics=false"]
    marker = manifest.with_name("simulated.json")
    marker.write_text("{}")
    marked = create_cli().run("evaluate", *overrides)
    marker.unlink()
    return {"marked": marked, "unmarked": create_cli().run("evaluate", *overrides)}


def test_report_of_simulated_data_has_a_notice(evaluations):
    assert has_simulation_notice(evaluations["marked"])


def test_report_of_other_data_has_no_notice(evaluations):
    assert not has_simulation_notice(evaluations["unmarked"])


def test_later_report_keeps_the_notice_without_the_marker(evaluations, cli):
    assert has_simulation_notice(cli.run("report", f"runs={evaluations['marked'].directory}"))
