"""Rendering a synthetic face as video, with motion, lighting, sensor noise and timing jitter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rppg.simulate.eyes import draw_eyes
from rppg.simulate.face import draw_face
from rppg.simulate.pulse import sample_smooth_noise
from rppg.video.opencv import cv2

# The absorption of blood in red, green and blue, and in near infrared, relative to green.
BLOOD_ABSORPTION = np.array([0.43, 1.0, 0.69], np.float32)
INFRARED_ABSORPTION = 0.6
POSE_COUNT = 5
# The (image, skin mask) of each pose, and each frame's index into that list.
type Poses = tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Scene:
    """The rendering parameters of one recording. Each gain is 1 for a seated subject.

    Attributes:
        skin_tone: from 0 (light) to 1 (dark).
        pulse_amplitude: peak to peak, as a fraction of the green intensity of light skin.
        noise_sd: of the sensor noise, in 8-bit levels.
        is_eye_video: render near-infrared eyes, `size_px` / 2 high, instead of a face.
        speed_gain: multiplies the frequency of the head's motion.
        pulse_patch: the only area with a BVP: left, top, right and bottom, from 0 to 1.
    """

    size_px: int
    skin_tone: float
    pulse_amplitude: float
    noise_sd: float
    is_eye_video: bool = False
    light_gain: float = 1.0
    translation_gain: float = 1.0
    rotation_gain: float = 1.0
    speed_gain: float = 1.0
    is_talking: bool = False
    pulse_patch: Sequence[float] | None = None


def sample_frame_times_s(
    duration_s: float, fps: float, jitter_frames: float, rng: np.random.Generator
) -> np.ndarray:
    """Return timestamps from 0, each within `jitter_frames` of its nominal time."""
    frame_count = round(duration_s * fps)
    offsets = rng.uniform(-jitter_frames, jitter_frames, frame_count)
    offsets[[0, -1]] = 0
    return (np.arange(frame_count) + offsets) / fps


def sample_head_trajectory(
    scene: Scene, times_s: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return (frames, 3): x and y as fractions of the image height, and the roll in degrees."""
    band_hz = (0.05 * scene.speed_gain, 0.35 * scene.speed_gain)
    translation = 0.02 * scene.translation_gain
    amplitudes = (translation, translation, 3 * scene.rotation_gain)
    return np.transpose(
        [amplitude * sample_smooth_noise(times_s, band_hz, rng) for amplitude in amplitudes]
    )


def compute_acceleration(trajectory: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Return (frames, 3) accelerometer readings in m/s², with gravity along the last axis."""
    velocity = np.gradient(trajectory * [5, 5, 0.05], times_s, axis=0)
    return np.gradient(velocity, times_s, axis=0) + np.array([0, 0, 9.81])


def render_frames(
    scene: Scene,
    times_s: np.ndarray,
    trajectory: np.ndarray,
    bvp: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yield uint8 frames (height, width, channels): a face in RGB, or eyes in greyscale.

    `trajectory` is from `sample_head_trajectory`, and `bvp` has one value from 0 to 1 per frame.
    """
    gains = scene.light_gain * (1 + 0.02 * sample_smooth_noise(times_s, (0.02, 0.3), rng))
    sample_poses = _sample_eye_poses if scene.is_eye_video else _sample_face_poses
    poses, pose_indices = sample_poses(scene, times_s, rng)
    height_px, width_px, _ = poses[0][0].shape
    amplitude = scene.pulse_amplitude * (1 - 0.3 * scene.skin_tone)  # melanin attenuates the BVP
    absorption = INFRARED_ABSORPTION if scene.is_eye_video else BLOOD_ABSORPTION
    left, top, right, bottom = scene.pulse_patch or (0, 0, 1, 1)
    y, x = np.ogrid[0 : 1 : height_px * 1j, 0 : 1 : width_px * 1j]
    in_patch = ((x >= left) & (x <= right) & (y >= top) & (y <= bottom))[..., None]
    pulse_images = [image * skin * in_patch * absorption * amplitude for image, skin in poses]

    for index, gain, blood_volume, (*translation, roll_deg) in zip(
        pose_indices, gains, bvp, trajectory, strict=True
    ):
        image = cv2.addWeighted(poses[index][0], gain, pulse_images[index], -gain * blood_volume, 0)
        transform = cv2.getRotationMatrix2D((width_px / 2, 0.8 * height_px), roll_deg, 1)
        transform[:, 2] += height_px * np.array(translation)
        image = cv2.warpAffine(
            image, transform, (width_px, height_px), borderMode=cv2.BORDER_REPLICATE
        )
        noise = scene.noise_sd * rng.standard_normal(image.shape, np.float32)
        yield np.atleast_3d(np.rint(image + noise).clip(0, 255).astype(np.uint8))


def _sample_face_poses(scene: Scene, times_s: np.ndarray, rng: np.random.Generator) -> Poses:
    mouth_opening = scene.is_talking * np.abs(sample_smooth_noise(times_s, (0.5, 2.0), rng))
    poses = [
        draw_face(scene.skin_tone, opening, scene.size_px)
        for opening in np.linspace(0, 1, POSE_COUNT)
    ]
    return poses, np.rint(mouth_opening * (POSE_COUNT - 1)).astype(int)


def _sample_eye_poses(scene: Scene, times_s: np.ndarray, rng: np.random.Generator) -> Poses:
    """The gaze moves in discrete steps, and a 0.15 s blink occurs on average every 4 s."""
    eye_states = [(gaze, False) for gaze in np.linspace(-1, 1, POSE_COUNT)] + [(0.0, True)]
    poses = [
        draw_eyes(scene.skin_tone, gaze, is_closed, scene.size_px // 2)
        for gaze, is_closed in eye_states
    ]
    gaze = sample_smooth_noise(times_s, (0.05, 0.5), rng)
    gaze_indices = np.rint((1 + gaze) / 2 * (POSE_COUNT - 1)).astype(int)
    blink_times_s = rng.uniform(0, times_s[-1], round(times_s[-1] / 4))
    is_blinking = (np.abs(times_s[:, None] - blink_times_s) < 0.075).any(axis=1)
    return poses, np.where(is_blinking, POSE_COUNT, gaze_indices)
