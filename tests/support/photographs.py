"""Videos of a still, drawn face with a planted pulse or a planted disturbance."""

import av
import numpy as np

from rppg.simulate.face import draw_face
from rppg.video.opencv import cv2

SIZE_PX, FPS = 128, 30
BLOOD_RGB = np.array([0.43, 1.0, 0.69])
GREEN_FLICKER = (0.005, 0.01, 0.007)


def render_frames(
    duration_s=12,
    skin_tone=0.3,
    pulse_bpm=None,
    pulse_depth=0.005,
    disturbance_bpm=90,
    flicker_rgb=(0, 0, 0),
    band_count=0,
    is_only_face_lit=False,
    nod_px=0,
    keyframe_error=0,
    repeat_count=1,
):
    """Yield uint8 RGB frames with sensor noise.

    Args:
        flicker_rgb: relative amplitude of the light in each channel.
        band_count: cycles of the flicker's phase over the rows, as under a rolling shutter.
        keyframe_error: relative size of a blood-coloured drift that each keyframe resets.
        repeat_count: number of times that each image is repeated.
    """
    generator = np.random.default_rng(0)
    face, skin = draw_face(skin_tone, 0, SIZE_PX)
    rows, columns = np.mgrid[0 : 1 : SIZE_PX * 1j, 0 : 1 : SIZE_PX * 1j][..., None]
    is_lit = np.hypot(rows - 0.48, (columns - 0.5) * 1.2) < (0.4 if is_only_face_lit else 9)
    pulse_amplitudes = pulse_depth * skin * BLOOD_RGB
    for index in range(round(duration_s * FPS)):
        if index % repeat_count == 0:
            cycles, image = disturbance_bpm / 60 * index / FPS, face
            if pulse_bpm:
                phase = 2 * np.pi * pulse_bpm / 60 * index / FPS
                pulse = np.sin(phase) + 0.35 * np.sin(2 * phase)
                image = image * (1 - pulse_amplitudes * pulse)
            if any(flicker_rgb):
                row_gains = np.sin(2 * np.pi * (cycles + band_count * rows[:, :1])) * flicker_rgb
                image = image * (1 + is_lit * row_gains)
            if keyframe_error:
                image = image * (1 + keyframe_error * BLOOD_RGB * (cycles % 1))
            if nod_px:
                shift = np.array([[1, 0, 0], [0, 1, nod_px * np.sin(2 * np.pi * cycles)]])
                image = cv2.warpAffine(image, shift, (SIZE_PX,) * 2, borderMode=cv2.BORDER_REFLECT)
            frame = (image + generator.normal(0.5, 1.5, image.shape)).clip(0, 255).astype(np.uint8)
        yield frame


def write_frames(path, frames):
    """Write a lossless AVI file at FPS. HuffYUV is several times faster than the product's FFV1."""
    return _encode_frames(path, frames, "avi", "ffvhuff", "rgb24")


def write_raw_stream(path, frames, file_format, codec, pixel_format):
    """Write an elementary stream, which has no container to store timestamps."""
    return _encode_frames(path, frames, file_format, codec, pixel_format)


def _encode_frames(path, frames, file_format, codec, pixel_format):
    with av.open(path, "w", file_format) as container:
        stream = container.add_stream(codec, FPS, pix_fmt=pixel_format)
        stream.codec_context.bit_rate = 20_000_000
        for index, frame in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path
