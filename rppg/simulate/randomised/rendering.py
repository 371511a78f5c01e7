"""A scene rendered as video, optionally compressed with x264, and sampled by `CellGrid`.

A frame is a weighted sum of a few basis images, such as the face, its perfusion and its derivative
with respect to yaw, followed by an affine warp. That is fast enough for thousands of recordings.
"""

from collections.abc import Iterator

import numpy as np

from rppg.dsp.sampling import Signal
from rppg.simulate.face import draw_face
from rppg.simulate.randomised.sampling import RandomSampler, sample_choice
from rppg.simulate.randomised.scenes import SceneSignals
from rppg.video.cells import CellGrid, compute_head_motion
from rppg.video.encode import transcode_h264
from rppg.video.opencv import cv2

# The rendered part of `draw_face`'s image, in sixteenths of its side.
CROP_ROWS, CROP_COLUMNS = slice(3, 14), slice(3, 13)
# The (x, y) of FaceMesh's anchor landmarks within that crop, in face widths.
ANCHOR_POSITIONS = np.array([[0.2, 0.59], [1.05, 0.59], [0.625, 0.24], [0.625, 0.85]])
CHUNK_FRAMES = 16


def render_cell_traces(
    sampler: RandomSampler, scene: SceneSignals, is_compressed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' RGB (frames, 64, 3) and the head motion (frames, 4) of `scene`.

    These are the `cells` and `motion` features of `ROIExtractor`. With `is_compressed`, the frames
    are first encoded with x264.
    """
    size_px = 32 * int(sampler.rng.integers(5, 11))
    face_width_px = size_px / 2
    basis_images, weights = _sample_basis_images(sampler, scene, size_px)
    transforms = _compute_transforms(scene.pose, face_width_px, basis_images.shape[1:3])
    frames = _render_frames(sampler, basis_images, weights, transforms, scene.log_illumination)
    if is_compressed:
        frames = transcode_h264(frames, 1 / sampler.step_s, _sample_x264_options(sampler))
    anchors_px, grid = _sample_tracked_anchors(sampler, transforms, face_width_px), CellGrid()
    cells = [
        grid.sample_cells([image], frame_anchors_px[None], np.array([sampler.step_s]))
        for image, frame_anchors_px in zip(frames, anchors_px, strict=True)
    ]
    return np.concatenate(cells), compute_head_motion(anchors_px)


def _sample_basis_images(
    sampler: RandomSampler, scene: SceneSignals, size_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the basis images (images, height, width, 3) and their weights (frames, images)."""
    rng, sample_log_uniform, sample_uniform = (
        sampler.rng,
        sampler.sample_log_uniform,
        sampler.sample_uniform,
    )
    unit_px = size_px // 16
    crop = tuple(slice(s.start * unit_px, s.stop * unit_px) for s in (CROP_ROWS, CROP_COLUMNS))
    face, skin = (image[crop] for image in draw_face(scene.skin_tone, 0, size_px))
    open_face = draw_face(scene.skin_tone, 1, size_px)[0][crop]
    y, x = (np.mgrid[: face.shape[0], : face.shape[1]] / (size_px / 2))[..., None]  # face widths

    def sample_field(feature_size: float, channels: int = 1, elongation: float = 1) -> np.ndarray:
        """Return a smooth random image of about unit variance; `feature_size` is in face widths."""
        shape = round(1.4 / feature_size / elongation) + 2, round(1.25 / feature_size) + 2, channels
        coarse = rng.standard_normal(shape)
        return np.atleast_3d(cv2.resize(coarse, face.shape[1::-1], interpolation=cv2.INTER_CUBIC))

    def draw_gaussian(centre_x: float, centre_y: float, width: float, height: float) -> np.ndarray:
        return np.exp(-(((x - centre_x) / width) ** 2) - ((y - centre_y) / height) ** 2)

    # Occlusion by hair, a beard and the frame of a pair of glasses.
    hairline = y + sample_uniform(-0.6, 0.6) * (x - 0.6) + 0.05 * sample_field(0.15)
    is_hair = hairline < sample_uniform(-0.2, 0.5)
    is_chin = y + 0.4 * np.abs(x - 0.625) > 0.95
    beard = sampler.sample_bool(0.25) * sample_uniform(0.4, 1) * is_chin
    glasses = np.abs(np.hypot(np.abs(x - 0.625) - 0.22, 1.4 * (y - 0.54)) - 0.18) < 0.015
    occlusion = np.maximum(np.maximum(is_hair, beard * skin), glasses * sampler.sample_bool(0.25))
    hair_rgb = sample_log_uniform(30, 170) * np.array([1, 0.8, 0.62])
    hair = hair_rgb * (1 + 0.2 * sample_field(0.02, elongation=8))
    face, open_face = (image + occlusion * (hair - image) for image in (face, open_face))
    skin = skin * (1 - occlusion)

    texture = sum(
        sample_log_uniform(0.006, 0.04) * sample_field(size) for size in (0.02, 0.05, 0.12)
    )
    shading = (
        texture + sample_log_uniform(0.03, 0.2) * sample_field(0.4) + 0.015 * sample_field(0.15, 3)
    )
    exposure = sample_uniform(0.55, 1.1) * (1 + 0.4 * scene.skin_tone)
    lighting = exposure * sampler.sample_tint(0.08) * np.exp(shading)
    specular = sample_log_uniform(3, 40) * skin * np.maximum(sample_field(0.15), 0)
    face, mouth_difference = face * lighting + specular, (open_face - face) * lighting
    perfusion = skin * (face - specular) * np.exp(0.35 * sample_field(0.25))

    # Yaw and pitch displace each point in proportion to its depth, and change its shading.
    gradient_y, gradient_x = np.gradient(face, 2 / size_px, axis=(0, 1))
    head, nose = draw_gaussian(0.625, 0.65, 0.45, 0.7), draw_gaussian(0.625, 0.75, 0.08, 0.15)
    depth = 0.25 * head + 0.12 * nose - 0.2
    rotations = [
        depth * gradient + face * (0.25 * sample_field(0.3) + 0.3 * rng.normal())
        for gradient in (gradient_x, gradient_y)
    ]
    eyes = draw_gaussian(0.415, 0.53, 0.11, 0.05) + draw_gaussian(0.835, 0.53, 0.11, 0.05)
    jaw = draw_gaussian(0.625, 1.1, 0.4, 0.35)
    blinks = sampler.sample_events(sample_log_uniform(0.1, 0.8), 0.15, 0.03)
    saccades = np.tanh(sampler.sample_steps(1.0, 0.02))
    expressions = [
        (
            gradient * sample_field(0.3),
            sample_log_uniform(0.0003, 0.005) * sampler.sample_noise(0.15, 1.7),
        )
        for gradient in (gradient_x, gradient_y)
    ]
    components = [
        (face, np.ones(len(sampler.times_s))),
        *((-perfusion * np.eye(3)[channel], scene.absorption[:, channel]) for channel in range(3)),
        *zip(rotations, np.tanh(scene.pose[:, 4:].T * 6) / 6, strict=True),
        (mouth_difference + 0.02 * gradient_y * jaw, scene.mouth_opening),
        (eyes * (np.median(face, axis=(0, 1)) - face), blinks),
        (eyes * gradient_x * 0.015, saccades),
        *expressions,
    ]
    basis_images, weights = zip(*components, strict=True)
    return np.array(basis_images, np.float32), np.array(weights, np.float32).T


def _compute_transforms(
    pose: np.ndarray, face_width_px: float, image_shape: tuple[int, ...]
) -> np.ndarray:
    """Return each frame's affine transform (frames, 2, 3), which rotates about the neck."""
    # Points are complex numbers x + iy, so scale and roll are one multiplication.
    rotation = np.exp(pose[:, 2] + 1j * pose[:, 3])
    neck_px = image_shape[1] / 2 + 1j * image_shape[0]
    translation_px = face_width_px * (pose[:, 0] + 1j * pose[:, 1]) + neck_px * (1 - rotation)
    columns = np.stack([rotation, 1j * rotation, translation_px], axis=1)
    return np.stack([columns.real, columns.imag], axis=1)


def _render_frames(
    sampler: RandomSampler,
    basis_images: np.ndarray,
    weights: np.ndarray,
    transforms: np.ndarray,
    log_illumination: np.ndarray,
) -> Iterator[np.ndarray]:
    """Yield uint8 RGB frames. A frame's sensor noise is a random crop of one larger noise image."""
    height, width = basis_images.shape[1:3]
    noise: np.ndarray = sampler.rng.standard_normal((3 * height, 3 * width, 4), np.float32)
    noise = (
        noise[..., :1] + sampler.sample_log_uniform(0.2, 1.5) * noise[..., 1:]
    )  # luma and chroma
    noise = cv2.GaussianBlur(noise, (0, 0), sampler.sample_uniform(0.3, 1.2))
    noise *= sampler.sample_log_uniform(0.6, 3.5) / noise.std()
    noise_offsets_px = sampler.rng.integers([2 * height, 2 * width], size=(len(transforms), 2))
    for start in range(0, len(transforms), CHUNK_FRAMES):
        images = np.tensordot(weights[start : start + CHUNK_FRAMES], basis_images, axes=1)
        for index, image in enumerate(images, start):
            image = cv2.warpAffine(
                image, transforms[index], (width, height), borderMode=cv2.BORDER_REFLECT
            )
            image = cv2.transform(image, np.diag(np.exp(log_illumination[index])))
            top, left = noise_offsets_px[index]
            yield cv2.add(image, noise[top : top + height, left : left + width], dtype=cv2.CV_8U)


def _sample_x264_options(sampler: RandomSampler) -> dict[str, str]:
    return {
        "crf": f"{sampler.rng.triangular(14, 23, 30):.1f}",
        "preset": sample_choice(sampler.rng, {"veryfast": 0.25, "faster": 0.15, "medium": 0.6}),
        "g": str(sample_choice(sampler.rng, {250: 0.7, 12: 0.05, 30: 0.15, 60: 0.1})),
        "bf": str(sample_choice(sampler.rng, {3: 0.8, 0: 0.2})),
    }


def _sample_tracked_anchors(
    sampler: RandomSampler, transforms: np.ndarray, face_width_px: float
) -> np.ndarray:
    """Return the anchors (frames, 4, 2) with FaceMesh's bias, jitter and frame subsampling."""
    rng, frame_count = sampler.rng, len(transforms)
    biased_px = face_width_px * (ANCHOR_POSITIONS + 0.02 * rng.standard_normal((4, 2)))
    transformed_px = np.c_[biased_px, np.ones(4)] @ transforms.mT
    errors = np.array(
        [sampler.sample_noise(sampler.sample_log_uniform(0.1, 2), 0.7) for _ in range(10)]
    ).T
    jitter = errors[:, :8].reshape(-1, 4, 2) + errors[:, None, 8:]  # per anchor, and shared
    detected_px = (
        transformed_px + face_width_px * sampler.sample_log_uniform(0.0008, 0.004) * jitter
    )
    detection_indices = np.arange(0, frame_count, rng.choice([1, 3, 6]))
    detections = Signal(detection_indices, detected_px[detection_indices])
    return detections.interpolate(np.arange(frame_count))
