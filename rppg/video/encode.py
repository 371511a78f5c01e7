"""Video and image encoders. Every frame is a uint8 RGB image (height, width, 3)."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from rppg.video.opencv import cv2

MILLISECOND = Fraction(1, 1000)


def write_video(path: Path, frames: Iterable[np.ndarray], times_s: np.ndarray) -> None:
    """Write lossless FFV1 video, in the container that the suffix of `path` selects.

    Matroska and MP4 store `times_s` (frames,) to the millisecond. AVI has a constant frame rate,
    which is taken from the first interval.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    intervals_s, is_constant_rate = np.diff(times_s), path.suffix == ".avi"
    interval_s = intervals_s[0] if is_constant_rate else intervals_s.mean()
    fps = Fraction(1 / interval_s).limit_denominator(1000)
    time_base_s = 1 / fps if is_constant_rate else MILLISECOND
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=fps)
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base = "bgr0", time_base_s
        for index, (image, time_s) in enumerate(zip(frames, times_s, strict=True)):
            if index == 0:
                codec.height, codec.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = round(time_s / time_base_s), time_base_s
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_images(paths: Iterable[Path], frames: Iterable[np.ndarray]) -> None:
    """Write each frame to its path, in the format that the suffix selects."""
    for path, image in zip(paths, frames, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(path.suffix, image[..., ::-1])[1].tobytes())


def transcode_h264(
    frames: Iterable[np.ndarray], fps: float, options: dict[str, str]
) -> Iterator[np.ndarray]:
    """Encode `frames` with x264 in memory, and yield the decoded frames.

    Args:
        frames: their height and width must be even.
        options: FFmpeg's options for libx264, such as `crf`.
    """
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.pix_fmt, encoder.options = "yuv420p", dict(options.items())
    encoder.framerate, encoder.time_base = Fraction(round(fps)), Fraction(1, round(fps))
    encoder.thread_count = decoder.thread_count = 1  # the bitstream depends on the thread count
    yuv_reformatter, rgb_reformatter = VideoReformatter(), VideoReformatter()

    def encode_packets() -> Iterator[av.Packet | None]:
        for index, image in enumerate(frames):
            if index == 0:
                encoder.height, encoder.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame = yuv_reformatter.reformat(frame, format="yuv420p", threads=1)
            frame.pts = index
            yield from encoder.encode(frame)
        yield from (*encoder.encode(), None)  # None flushes the decoder

    for packet in encode_packets():
        for frame in decoder.decode(packet):
            yield rgb_reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
