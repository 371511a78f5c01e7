from itertools import islice

from rppg.simulate.dataset import Simulation
from rppg.video.encode import write_video
from tests.support.commands import get_manifest_overrides
from tests.support.training import ONE_EPOCH_OVERRIDES, plan_evaluation_subjects


def test_renamed_or_trimmed_video_is_recognised_under_other_tracking(cli, tmp_path):
    simulation = Simulation(n_subjects=4, duration_s=21, size_px=128)
    simulation.write(root := tmp_path / "data", workers=1)
    overrides = [*ONE_EPOCH_OVERRIDES, "split=fixed", "split.test=[s04]", "workers=1"]
    job = cli.run("train", *get_manifest_overrides(root), *overrides)
    recording = simulation.simulate_recording(1, 0)
    trimmed_frames = islice(recording.frames, 17, None)
    write_video(root / "trimmed.mkv", trimmed_frames, recording.frame_times_s[:-17])
    (manifest := root / "new.csv").write_text(
        "subject,video,reference\n"
        "renamed,s01-c1.mkv,s01-c1.csv\n"
        "trimmed,trimmed.mkv,s02-c1.csv\n"
        "unseen,s04-c1.mkv,s04-c1.csv\n"
    )
    overrides = [*get_manifest_overrides(manifest), "tracking.every_frames=2"]
    subjects = plan_evaluation_subjects(job.directory / "model.ckpt", cli.cache, *overrides)
    assert subjects == {"test": ["unseen"], "seen": ["renamed", "trimmed"]}
