"""The mode bits that derived files must lack."""

import os

import pytest

from rppg.permissions import compute_mode_mask

pytestmark = pytest.mark.skipif(os.name != "posix", reason="tests POSIX modes")


@pytest.mark.parametrize(
    ("file_mode", "directory_mode", "expected_mode"),
    [
        (0o644, 0o755, 0o644),
        (0o644, 0o711, 0o644),
        (0o640, 0o755, 0o640),
        (0o644, 0o750, 0o640),
        (0o600, 0o755, 0o600),
        (0o604, 0o755, 0o600),
        (0o644, 0o700, 0o600),
    ],
)
def test_mask_follows_the_least_readable_path_component(
    tmp_path, file_mode, directory_mode, expected_mode
):
    (directory := tmp_path / "data").mkdir()
    (video := directory / "face.mkv").touch()
    (link := tmp_path / "link.mkv").symlink_to(video)
    video.chmod(file_mode)
    directory.chmod(directory_mode)
    assert 0o644 & ~compute_mode_mask([link], tmp_path / "cache") == expected_mode


@pytest.fixture
def video_of_another_group(tmp_path, monkeypatch):
    (video := tmp_path / "face.mkv").touch()
    video.chmod(0o640)
    monkeypatch.setattr(os, "getegid", lambda: video.stat().st_gid + 1)
    return video


def test_group_access_is_not_passed_to_another_group(tmp_path, video_of_another_group):
    assert compute_mode_mask([video_of_another_group], tmp_path / "cache") == 0o077


def test_setgid_directory_keeps_group_access(tmp_path, video_of_another_group):
    tmp_path.chmod(0o2755)  # new files get the directory's group, which is the video's
    assert compute_mode_mask([video_of_another_group], tmp_path / "cache") == 0o007
