"""Decoding of unusual formats, and of files that exceed the limits."""

import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest

from rppg.errors import UserError
from rppg.video.decode import read_image_frames, read_video_frames
from rppg.video.encode import write_video
from rppg.video.opencv import cv2

GREY_IMAGE = np.arange(35, dtype=np.uint8).reshape(5, 7) * 7
RGB_IMAGE = np.dstack([GREY_IMAGE] * 3)


def write_still_video(path, image, pixel_format="bgr0", times_s=(0,)):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 30, height=len(image), width=image.shape[1])
        stream.codec_context.pix_fmt = pixel_format
        for time_s in times_s:
            frame = av.VideoFrame.from_ndarray(image)
            frame.pts, frame.time_base = time_s * 30, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_written_video_is_decoded_unchanged(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (4, 17, 23, 3), np.uint8)
    write_video(tmp_path / "video.mkv", frames, np.array([0, 0.04, 0.1, 0.9]))
    times_s, images = zip(*read_video_frames(tmp_path / "video.mkv"), strict=True)
    assert times_s == (0, 0.04, 0.1, 0.9)
    np.testing.assert_array_equal(images, frames)


@pytest.mark.parametrize(
    "pixel_format", ["gray", "gray16le", "gbrp16le", "bgra", "yuv420p10le", "yuv444p"]
)
def test_pixel_format_with_odd_dimensions_is_converted_to_rgb(pixel_format, tmp_path):
    ramp = 60 + np.add.outer(np.arange(31), np.arange(45))[..., None]
    expected = (ramp + ([0] * 3 if "gray" in pixel_format else [50, 20, 0])).astype(np.uint8)
    path = write_still_video(tmp_path / "video.mkv", expected, pixel_format)
    ((_, actual),) = read_video_frames(path)
    np.testing.assert_allclose(actual.astype(int), expected, atol=3)


def test_rotation_metadata_is_applied(tmp_path):
    image = np.zeros((32, 64, 3), np.uint8)
    image[:, :16] = 255
    with av.open(tmp_path / "video.mp4", "w") as container:
        stream = container.add_stream("h264", rate=30, width=64, height=32)
        stream.set_display_rotation(-90)  # clockwise, so the left edge becomes the top edge
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image)) + stream.encode())
    ((_, upright),) = read_video_frames(tmp_path / "video.mp4")
    assert upright.shape == (64, 32, 3)
    assert upright[:12].min() > 200 > upright[20:].max()


@pytest.mark.parametrize(
    "image",
    [
        GREY_IMAGE,
        GREY_IMAGE.astype(np.uint16) * 257,
        np.dstack([RGB_IMAGE, GREY_IMAGE[::-1]]),
    ],
    ids=["greyscale", "16-bit", "alpha"],
)
def test_image_format_is_converted_to_rgb(image, tmp_path):
    cv2.imwrite(tmp_path / "image.png", image)
    ((_, actual),) = read_image_frames([tmp_path / "image.png"])
    np.testing.assert_array_equal(actual, RGB_IMAGE)


def test_oversized_video_is_rejected_before_its_first_frame(tmp_path):
    path = write_still_video(tmp_path / "video.mkv", np.zeros((16, 8200, 3), np.uint8))
    with pytest.raises(UserError, match="8200×16; the limit is 8192"):
        next(read_video_frames(path))


def test_overlong_video_is_rejected_before_its_first_frame(tmp_path):
    image = np.zeros((16, 16, 3), np.uint8)
    path = write_still_video(tmp_path / "video.mkv", image, times_s=(0, 10**5))
    with pytest.raises(UserError, match="the limit is 24 h"):
        next(read_video_frames(path))


def test_image_whose_header_exceeds_the_size_limit_is_rejected(tmp_path):
    content = bytearray(cv2.imencode(".png", np.zeros((4, 4), np.uint8))[1])
    content[16:24] = struct.pack(">II", 30_000, 30_000)  # the width and height in IHDR
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "image.png").write_bytes(content)
    with pytest.raises(UserError, match="at most 8192 pixels"):
        next(read_image_frames([tmp_path / "image.png"]))
