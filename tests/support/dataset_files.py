"""Writers of dataset files that are independent of the writers under test."""

import struct

import av
import h5py
import numpy as np
import pandas as pd

from rppg.datasets.manifest import read_manifest
from tests.support.layouts import make_pulse_function, preprocess_labels

RANDOM_FRAMES = np.random.default_rng(0).integers(0, 256, (40, 8, 6, 3), np.uint8)
FRAME_TIMES_S = np.arange(1200) / 30


def write_text_file(path, text):
    """Write `text` as UTF-8 with its line endings unchanged, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_csv_file(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False, float_format="%.4f")


def write_hdf5_file(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update(arrays)
    return path


def write_avi_file(path, codec, pixel_format, fps, frame_count):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format="avi") as container:
        stream = container.add_stream(codec, rate=fps, width=16, height=16, pix_fmt=pixel_format)
        for _ in range(frame_count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), "u1"))))
        container.mux(stream.encode())


def write_bmp_file(path, red):
    """Write one pixel with the RGB value (`red`, 2, 1). BMP stores blue first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 58, 54, 40, 1, 1, 1, 24)
    path.write_bytes(header + bytes([1, 2, red, 0]))


def write_bh_labels(directory, frame_count, duration_s, sample_count):
    """Write the tables of a BH-rPPG recording: a 90 bpm pulse from a 60 Hz oximeter."""
    indices = np.arange(sample_count)
    ppg = 50 + 30 * make_pulse_function(90)(indices / 60) + 3 * np.sin(indices / 50)
    write_csv_file(directory / "wave.csv", {"Wave": np.round(ppg)})
    write_csv_file(directory / "sensor.csv", {"SPO2": 98, "PULSE": [90] * round(duration_s)})
    np.savetxt(directory / "timestamps.csv", np.linspace(0, 1000 * duration_s, frame_count))


def load_manifest_row(directory, media="v.mp4", media_times_s=FRAME_TIMES_S, **tables):
    """Write a manifest of one row, with a CSV file for each keyword, and preprocess its labels."""
    for name, columns in tables.items():
        write_csv_file(directory / f"{name}.csv", columns)
    row = {"subject": "p1", "traces" if media.endswith(".npz") else "video": media}
    write_csv_file(directory / "manifest.csv", [row | {name: f"{name}.csv" for name in tables}])
    return preprocess_labels(read_manifest(directory).recordings[0], media_times_s)
