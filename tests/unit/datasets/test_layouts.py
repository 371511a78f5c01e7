"""Behaviour that all dataset readers share."""

import os
import re
import shutil
from functools import cache

import numpy as np
import pytest

from rppg.datamodules.splits import check_no_leakage, split_k_fold, split_leave_one_subject_out
from rppg.errors import UserError
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.validation import validate_labels
from rppg.video.encode import write_video
from tests.support.layouts import (
    ALL_LAYOUTS,
    ANY_FPS_LAYOUTS,
    TIMESTAMPED_LAYOUTS,
    assert_planted_rate,
    list_layout,
    load_layout,
    make_frame_times,
    write_layout,
)

DURATION_S = 12
# The file that contains the reference. MMPD, SCAMPS and traces store it with the frames.
LABEL_PATTERNS = {
    "manifest": "s01-c1.csv",
    "pure": "01-01.json",
    "ubfc": "ground_truth.txt",
    "ubfc1": "gtdump.xmp",
    "bh": "wave.csv",
    "egoppg": "001_ppg_nose.npy",
    "ncku": "*_align.csv",
    "ubfc_phys": "bvp_*.csv",
    "cohface": "data.hdf5",
    "ibvp": "*_bvp.csv",
}
TEXT_LAYOUTS = ["manifest", "traces", "ubfc", "ubfc1", "bh", "ncku", "ubfc_phys", "ibvp"]
CSV_DIALECTS = {
    "European": lambda text: re.sub(r"(?<=\d)\.(?=\d)", ",", re.sub(", ?", ";", text)),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
    "title": lambda text: "Exported on 4 January 2027\n\n" + text,
    "double spacing": lambda text: text.replace("\n", "\n\n"),
    "tabs": lambda text: re.sub(", ?", "\t", text),
    "letter case": lambda text: re.sub(r"^[A-Za-z].*", lambda line: line[0].swapcase(), text),
}


@pytest.fixture(scope="module")
def get_original_root(tmp_path_factory):
    """Return a function that writes a layout once. Tests must not modify its files."""

    @cache
    def write_once(layout):
        root = tmp_path_factory.mktemp("layout") / layout
        return write_layout(layout, root, make_frame_times(layout, DURATION_S))

    return write_once


@pytest.fixture(scope="module")
def load_original(get_original_root):
    return cache(lambda layout: load_layout(layout, get_original_root(layout))[0])


@pytest.fixture
def original(load_original, layout):
    return load_original(layout)


@pytest.fixture
def root(get_original_root, layout, tmp_path):
    return shutil.copytree(get_original_root(layout), tmp_path / "download" / "data")


@pytest.fixture
def root_without_images(get_original_root, layout, tmp_path):
    """A faster copy, for tests that read only labels."""
    ignore_images = shutil.ignore_patterns("*.png", "*.bmp")
    return shutil.copytree(get_original_root(layout), tmp_path / "data", ignore=ignore_images)


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_planted_rate_is_recovered(original):
    assert_planted_rate(original)


@pytest.mark.parametrize("layout", ANY_FPS_LAYOUTS)
def test_planted_rate_is_recovered_at_15_fps(tmp_path, layout):
    (recording,) = load_layout(layout, write_layout(layout, tmp_path, np.arange(11 * 15) / 15))
    assert recording.fps == pytest.approx(15, rel=1e-3)
    assert_planted_rate(recording)


@pytest.mark.parametrize("layout", TIMESTAMPED_LAYOUTS)
def test_planted_rate_is_recovered_at_irregular_frame_times(tmp_path, layout):
    steps_s = np.random.default_rng(0).choice([1, 1, 1, 2, 3], 200) / np.repeat([30, 20], 100)
    root = write_layout(layout, tmp_path, np.r_[0, np.cumsum(steps_s)])
    assert_planted_rate(load_layout(layout, root)[0])


def reencode_at_10_fps(layout, root):
    (recording,) = list_layout(layout, root).recordings
    frames = [image for _, image in recording.read_frames()]
    if layout == "ncku":  # restore the frames before the aligned start
        frames = frames[:1] * recording.frame_selection[0] + frames
    video_path = recording.media
    if video_path.is_dir():
        shutil.rmtree(video_path)
        video_path = video_path.with_suffix(".avi")
    write_video(video_path, frames, np.arange(len(frames)) / 10)


@pytest.mark.parametrize("layout", ["manifest", "bh", "ncku"])
def test_labels_override_a_wrong_header_frame_rate(root, layout):
    reencode_at_10_fps(layout, root)
    if layout == "manifest":
        times_ms = 1000 * make_frame_times(layout, DURATION_S)
        np.savetxt(root / "times.csv", times_ms, header="time_ms")
        header = "subject,video,reference,timestamps\n"
        (root / "manifest.csv").write_text(header + "a,s01-c1.mkv,s01-c1.csv,times.csv")
    assert_planted_rate(load_layout(layout, root)[0])


@pytest.mark.parametrize("layout", ["ubfc1", "ubfc_phys", "cohface"])
def test_wrong_header_frame_rate_raises_without_another_clock(root, layout):
    reencode_at_10_fps(layout, root)
    with pytest.raises(UserError, match=r"video lasts \d+.\d s, but its reference lasts 1[12]"):
        load_layout(layout, root)


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_truncated_media_raise(root, layout):
    media = list_layout(layout, root).recordings[0].media
    if media.is_dir():
        for path in sorted(media.iterdir())[120:]:
            path.unlink()
    else:
        os.truncate(media, media.stat().st_size // 3)
    both_lengths = r"\d.* (but|and needs|stored_eof) .*\d"
    with pytest.raises(UserError, match=f"{both_lengths}|cannot be (decoded|read as an .npz)"):
        load_layout(layout, root)


def read_with_other_labels(layout, root, original, duration_s):
    """Replace the label file by that of a recording of `duration_s`, and read the labels."""
    times_s = make_frame_times(layout, duration_s)
    if layout in ("pure", "bh"):  # their references do not depend on the frame count
        times_s = times_s[::30]
    other_root = write_layout(layout, root.with_name("other"), times_s)
    pattern = LABEL_PATTERNS[layout]
    shutil.copy(next(other_root.rglob(pattern)), next(root.rglob(pattern)))
    (recording,) = list_layout(layout, root).recordings
    return validate_labels(recording.read_labels(original.arrays["time_s"]))


@pytest.mark.parametrize(
    ("layout", "duration_s"),
    [(name, 4) for name in LABEL_PATTERNS]
    + [(name, 24) for name in LABEL_PATTERNS if name != "manifest"],
)
def test_label_of_another_length_raises_with_both_lengths(
    layout, root_without_images, original, duration_s
):
    with pytest.raises(UserError, match=r"\d.* but .*\d"):
        read_with_other_labels(layout, root_without_images, original, duration_s)


@pytest.mark.parametrize("layout", ["manifest"])
def test_longer_label_with_timestamps_gets_a_note(layout, root, original):
    assert "12.0 s longer" in read_with_other_labels(layout, root, original, 24).notes[0]


@pytest.mark.parametrize("layout", ["bh", "ibvp"])
def test_missing_numbered_image_raises(root, layout):
    sorted(list_layout(layout, root).recordings[0].media.iterdir())[100].unlink()
    with pytest.raises(UserError, match="lacks frame 100"):
        load_layout(layout, root)


@pytest.mark.parametrize("levels_above", [0, 1])
@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_unrelated_files_are_ignored(get_original_root, original, root, layout, levels_above):
    for directory in [root.parent, *(path for path in root.parent.rglob("*") if path.is_dir())]:
        entries = sorted(directory.iterdir())
        for name in ("Thumbs.db", ".DS_Store", "desktop.ini", f"._{entries[0].name}"):
            (directory / name).write_bytes(b"\0\5\x16\7")
        if len(entries) > 100:
            shutil.copy(entries[5], entries[5].with_stem(f"{entries[5].stem} (1)"))
    shutil.copytree(get_original_root(layout), root.parent / "$RECYCLE.BIN")
    (recording,) = load_layout(layout, root.parent if levels_above else root)
    assert recording.labels_digest == original.labels_digest
    assert recording.trace_digest == original.trace_digest


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_subdirectory_as_root_raises_with_the_expected_content(root_without_images, layout):
    (root_without_images / "zz").mkdir()  # for the layouts without subdirectories
    subdirectory = min(path for path in root_without_images.iterdir() if path.is_dir())
    with pytest.raises(UserError, match=r"Set dataset.root to the directory (above|that contains)"):
        list_layout(layout, subdirectory)


@pytest.mark.parametrize("layout", [n for n in ALL_LAYOUTS if n not in ("manifest", "traces")])
def test_unextracted_archive_is_reported_as_skipped(root_without_images, layout):
    extracted_name = min(path.name for path in root_without_images.iterdir())
    archive_name = re.sub(r"\d", "9", extracted_name) + ".zip"
    (root_without_images / archive_name).touch()
    (root_without_images / f"{extracted_name}.zip").touch()
    skipped = list_layout(layout, root_without_images).skipped
    assert skipped == {archive_name: "not unpacked, or half downloaded"}


def collect_values(recording, labels):
    fields = (getattr(value, "__dict__", value) for value in vars(labels).values())
    return [recording.columns, recording.frame_selection, *fields]


@pytest.mark.parametrize("dialect", CSV_DIALECTS)
@pytest.mark.parametrize("layout", TEXT_LAYOUTS)
def test_csv_dialect_does_not_change_the_labels(original, root_without_images, layout, dialect):
    for path in root_without_images.rglob("*"):
        is_table = path.suffix in (".csv", ".txt", ".xmp")
        if is_table and (path.name, dialect) != ("manifest.csv", "European"):
            path.write_bytes(CSV_DIALECTS[dialect](path.read_text()).encode())
    (recording,) = list_layout(layout, root_without_images).recordings
    np.testing.assert_equal(
        collect_values(recording, recording.read_labels(original.arrays["time_s"])),
        collect_values(original.source, original.labels),
    )


@pytest.mark.parametrize("layout", ALL_LAYOUTS, scope="class")
class TestThreeSubjects:
    @pytest.fixture(scope="class")
    @staticmethod
    def condition_count(layout):
        return 1 if layout in ("ubfc", "ubfc1", "scamps") else 2

    @pytest.fixture(scope="class")
    @staticmethod
    def root(tmp_path_factory, layout, condition_count):
        directory, times_s = tmp_path_factory.mktemp("subjects"), make_frame_times(layout, 2)
        indices = list(np.ndindex(3, condition_count))
        return write_layout(layout, directory, times_s, recording_indices=indices)

    @pytest.fixture(scope="class")
    @staticmethod
    def cohort(layout, root):
        return Cohort(layout, layout, load_layout(layout, root), {})

    def test_recordings_are_grouped_by_subject(self, cohort, condition_count):
        counts = [len(cohort.select_subjects([subject])) for subject in cohort.subjects]
        assert counts == [condition_count] * 3

    def test_each_subject_is_in_one_split(self, cohort, condition_count):
        for split in split_leave_one_subject_out(cohort, None) + split_k_fold(cohort, None, 2, 0):
            check_no_leakage(split, cohort, None)
            counts = [len(cohort.select_subjects(subjects)) for subjects in vars(split).values()]
            assert sum(counts) == 3 * condition_count

    def test_listing_does_not_depend_on_directory_order(self, layout, root, cohort, monkeypatch):
        listdir = os.listdir
        monkeypatch.setattr(os, "listdir", lambda path: sorted(listdir(path), reverse=True))
        expected = [recording.source for recording in cohort.recordings]
        assert list_layout(layout, root).recordings == expected
