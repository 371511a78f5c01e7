"""Frame iterators for video files, cameras and image files."""

import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from rppg.dsp.sampling import MAX_DURATION_S
from rppg.errors import UserError
from rppg.video.opencv import MAX_SIDE_PX, cv2

# A timestamp in seconds (NaN if unknown), and a uint8 RGB image (height, width, 3).
TimedFrame = tuple[float, np.ndarray]
# By default, FFmpeg follows network addresses in a playlist and allocates frames of any size.
FFMPEG_OPTIONS = {"protocol_whitelist": "file", "max_pixels": str((MAX_SIDE_PX + 64) ** 2)}


def read_video_frames(path: Path) -> Iterator[TimedFrame]:
    """Yield the frames of a video file, with its rotation metadata applied."""
    reformatter = VideoReformatter()
    try:
        with av.open(path.absolute(), options=FFMPEG_OPTIONS) as container:
            if not container.streams.video:
                raise UserError(f"{path} has no video stream. Give a video file.")
            stream, time_s = container.streams.video[0], np.nan
            _validate_limits(path, container)
            has_timestamps = _has_timestamps(container)
            stream.codec_context.options = {"max_pixels": FFMPEG_OPTIONS["max_pixels"]}
            stream.codec_context.thread_type = "AUTO"
            for frame in container.decode(stream):
                image = reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                upright = np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
                time_s = np.nan if frame.time is None or not has_timestamps else frame.time
                yield time_s, upright
            _validate_not_truncated(path, _get_header_duration_s(container), time_s)
    except av.FFmpegError as error:
        raise UserError(f"{path} cannot be decoded: {error.strerror}.") from error


def read_header_fps(path: Path) -> float | None:
    """Return the frame rate in the header of a video file; None if there is none."""
    try:
        with av.open(path.absolute(), options=FFMPEG_OPTIONS) as container:
            if not (container.streams.video and _has_timestamps(container)):
                return None
            stream = container.streams.video[0]
            # The average rate of a raw stream is FFmpeg's default, even if its codec has a rate.
            fps = (not _is_raw_stream(container) and stream.average_rate) or stream.guessed_rate
    except av.FFmpegError:
        return None
    return float(fps) if fps else None


def _is_raw_stream(container: InputContainer) -> bool:
    """Return whether the file is a sequence of coded frames without container timestamps."""
    file_format = container.format
    is_image_sequence = file_format.name.endswith(("_pipe", "image2", "image2pipe"))
    return is_image_sequence or bool(file_format.flags & av.format.Flags.no_timestamps.value)


def _has_timestamps(container: InputContainer) -> bool:
    """Return False if FFmpeg would generate the timestamps from its default of 25 fps."""
    codec = container.streams.video[0].codec_context
    return not _is_raw_stream(container) or bool(codec and codec.framerate)


def _get_header_duration_s(container: InputContainer) -> float:
    """Return the duration of the video stream according to the header; 0 if it is unknown."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if len(container.streams) > 1:  # an audio stream may be longer than the video stream
        return 0.0
    return (container.duration or 0) / av.time_base


def _validate_limits(path: Path, container: InputContainer) -> None:
    codec = container.streams.video[0].codec_context
    if codec is None:
        raise UserError(f"{path} cannot be decoded: its codec is unknown.")
    if max(codec.width, codec.height) > MAX_SIDE_PX:
        raise UserError(
            f"{path} has frames of {codec.width}×{codec.height}; the limit is {MAX_SIDE_PX} pixels "
            "per side. Downscale the video."
        )
    if (duration_s := _get_header_duration_s(container)) > MAX_DURATION_S:
        raise UserError(
            f"{path} lasts {duration_s / 3600:.1f} h; the limit is {MAX_DURATION_S // 3600} h. "
            "Split the video."
        )


def _validate_not_truncated(path: Path, header_duration_s: float, last_time_s: float) -> None:
    """FFmpeg decodes an incomplete download without an error, up to the point of truncation."""
    if header_duration_s - last_time_s > max(2, 0.1 * header_duration_s):
        raise UserError(
            f"{path} is truncated: the header gives {header_duration_s:.1f} s, but the last frame "
            f"is at {last_time_s:.1f} s. Copy or download the file again."
        )


def read_camera_frames(index: int) -> Iterator[TimedFrame]:
    """Yield the frames of camera `index` until it stops, with their arrival times as timestamps."""
    camera = cv2.VideoCapture(index)
    try:
        if not camera.isOpened():
            raise UserError(
                f"Camera {index} cannot be opened. Check that it is connected and not in use."
            )
        while (image := camera.read()[1]) is not None:
            yield time.monotonic(), cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    finally:
        camera.release()


def read_image_frames(paths: list[Path]) -> Iterator[TimedFrame]:
    """Yield one frame per image file, with NaN as its timestamp."""
    for path in paths:
        content = np.fromfile(path, np.uint8)
        try:
            image = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB)
        except cv2.error:  # the file is empty, or the image is too large
            image = None
        if image is None:
            raise UserError(
                f"{path} cannot be decoded as an image of at most {MAX_SIDE_PX} pixels per side."
            )
        yield np.nan, image
