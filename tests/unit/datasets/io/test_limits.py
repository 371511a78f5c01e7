"""An untrusted dataset can neither run code nor exhaust the memory."""

import io
import os
import pickle
import zipfile

import h5py
import numpy as np
import pytest
from numpy.lib import format as npy
from scipy.io import savemat

from rppg.datasets.io import limits
from rppg.datasets.io.series import read_columns
from rppg.datasets.io.text import read_text
from rppg.datasets.io.traces import read_traces
from rppg.datasets.manifest import read_manifest
from rppg.datasets.mmpd import read_mmpd
from rppg.datasets.scamps import read_scamps
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file
from tests.support.faults import MaliciousPickle
from tests.support.layouts import load_layout, make_frame_times, write_layout
from tests.support.memory import assert_raises_within_memory, measure_peak_bytes


@pytest.mark.parametrize("file_format", ["pickle", "npy", "npz"])
@pytest.mark.parametrize(
    ("layout", "pattern"),
    [
        ("traces", "*.npz"),
        ("traces", "manifest.csv"),
        ("egoppg", "*_et.npy"),
        ("egoppg", "*_ppg_nose.npy"),
        ("egoppg", "*_imu_right.npy"),
        ("mmpd", "*.mat"),
        ("scamps", "*.mat"),
        ("cohface", "*.hdf5"),
        ("pure", "*.json"),
    ],
)
def test_no_file_is_unpickled(tmp_path, layout, pattern, file_format):
    root = write_layout(layout, tmp_path / "data", make_frame_times(layout, 2))
    payload = MaliciousPickle(tmp_path / "executed")
    objects = np.array([payload] * 30, object)
    with next(root.rglob(pattern)).open("wb") as file:
        match file_format:
            case "pickle":
                pickle.dump(payload, file)
            case "npy":
                np.save(file, objects)
            case "npz":
                np.savez(file, time_s=objects, rgb=np.zeros((30, 3)), ppg=objects)
    with pytest.raises(UserError):
        load_layout(layout, root)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    ("frame_count", "message"), [(10**9, "the limit is 6,000 MB"), (10**7, "200 times its size")]
)
def test_npz_is_rejected_by_its_declared_shapes(tmp_path, frame_count, message):
    with zipfile.ZipFile(tmp_path / "t.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for key, shape in {"time_s": (frame_count,), "rgb": (frame_count, 3)}.items():
            header = io.BytesIO()
            npy.write_array_header_1_0(
                header, {"descr": "u1", "fortran_order": False, "shape": shape}
            )
            archive.writestr(f"{key}.npy", header.getvalue())
    assert_raises_within_memory(message, read_traces, tmp_path / "t.npz")


def test_npz_is_rejected_by_its_compression_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_ARRAY_BYTES", limits.MB)
    np.savez_compressed(tmp_path / "t.npz", time_s=np.zeros(10**6), rgb=np.zeros((10**6, 3)))
    assert_raises_within_memory("200 times its size", read_traces, tmp_path / "t.npz")


def test_matlab_file_is_rejected_by_its_compression_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_ARRAY_BYTES", limits.MB)
    (tmp_path / "subject1").mkdir()
    video = np.zeros((100, 100, 100, 3), "u1")
    savemat(tmp_path / "subject1/p1_0.mat", {"video": video}, do_compression=True)
    (recording,) = read_mmpd(tmp_path).recordings
    assert_raises_within_memory("200 times its size", recording.read_frames)


def create_empty_scamps_recording(root, name, shape):
    with h5py.File(root / "P000001.mat", "w") as file:
        file.create_dataset(name, shape, "f4")
    return read_scamps(root).recordings[0]


@pytest.mark.parametrize(
    ("sample_count", "message"),
    [
        (10**10, "the limit is 6,000 MB"),
        (10**8, "200 times its size"),
        (2 * 10**7, "the limit is 12,000,000"),
    ],
)
def test_hdf5_series_is_rejected_by_its_shape(tmp_path, sample_count, message):
    recording = create_empty_scamps_recording(tmp_path, "d_ppg", (sample_count,))
    assert_raises_within_memory(message, recording.read_labels, None)


def test_hdf5_video_is_rejected_by_its_frame_size(tmp_path):
    recording = create_empty_scamps_recording(tmp_path, "Xsub", (3, 9000, 8, 2))
    assert_raises_within_memory("each side must be 1 to 8192", list, recording.read_frames())


def test_table_with_too_many_rows_is_not_parsed(tmp_path):
    path = write_text_file(tmp_path / "a.csv", "1\n" * (limits.MAX_ROWS + 1))
    assert_raises_within_memory("the limit is 12,000,000", read_columns, path, 1)


def test_manifest_with_too_many_rows_is_not_parsed(tmp_path):
    path = write_text_file(tmp_path / "a.csv", "subject,traces\n" + "a,a.npz\n" * 100_001)
    assert_raises_within_memory("the limit is 100,000", read_manifest, path)


@pytest.mark.parametrize(("preceding_rows", "value_count"), [(0, 10**7), (1000, 50_000)])
def test_table_with_too_long_a_line_is_not_parsed(tmp_path, preceding_rows, value_count):
    path = write_text_file(tmp_path / "a.csv", "1\n" * preceding_rows + "1," * value_count)
    assert_raises_within_memory("a line of over 100,000", read_columns, path, 1)


@pytest.mark.parametrize(
    ("read", "message"),
    [(lambda path: read_columns(path, 1), "limit is 500 MB"), (read_text, "limit is 32 MB")],
    ids=["table", "document"],
)
def test_oversized_text_file_is_not_read(tmp_path, read, message):
    path = write_text_file(tmp_path / "a.csv", "1\n")
    os.truncate(path, limits.MAX_TABLE_BYTES + 1)
    assert_raises_within_memory(message, read, path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("read", [read_manifest, read_traces])
def test_named_pipe_raises_without_blocking(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="not a regular file"):
        read(tmp_path / "pipe")


def test_long_table_needs_little_more_memory_than_its_values(tmp_path):
    np.savetxt(tmp_path / "a.csv", np.arange(80_000).reshape(-1, 2), "%.6f", ",")
    assert measure_peak_bytes(lambda: read_columns(tmp_path / "a.csv", 2)) < 5e6


def test_one_wide_row_does_not_widen_all_rows(tmp_path):
    path = write_text_file(tmp_path / "a.csv", "1,2\n" * 5000 + "1,2" + "," * 1000)
    assert measure_peak_bytes(lambda: read_columns(path, 2)) < 10e6
