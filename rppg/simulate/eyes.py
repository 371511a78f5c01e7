"""A synthetic near-infrared image of both eyes, as from a headset's eye-tracking cameras."""

import numpy as np

from rppg.video.opencv import cv2

CANVAS_PX = (240, 320)  # the height and width of one eye


def draw_eyes(
    skin_tone: float, gaze: float, is_closed: bool, height_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw two eyes side by side, with `gaze` from -1 (left) to 1 (right).

    Returns:
        brightness: (height_px, 8/3 height_px, 1) float32, from 0 to 255.
        skin: the same shape, the fraction of each pixel that is skin.
    """
    skin_intensity = 190 - 50 * skin_tone  # melanin absorbs little infrared
    canvas = np.full((*CANVAS_PX, 2), (skin_intensity, 1), np.float32)

    def draw_ellipse(
        x: float, y: float, half_width: int, half_height: int, intensity: float, skin: float = 0
    ) -> None:
        cv2.ellipse(
            canvas,
            (round(x), round(y)),
            (half_width, half_height),
            0,
            0,
            360,
            (intensity, skin),
            -1,
        )

    draw_ellipse(160, 30, 110, 10, 70)  # brow
    draw_ellipse(160, 130, 92, 46, 0.5 * skin_intensity)  # lashes
    draw_ellipse(160, 128, 86, 40, *((0.9 * skin_intensity, 1) if is_closed else (205, 0)))
    if not is_closed:
        for radius, intensity in [(34, 110), (14, 20), (4, 255)]:  # iris, pupil, corneal reflection
            draw_ellipse(160 + 35 * gaze, 128, radius, radius, intensity)
    y, x = np.mgrid[-1 : 1 : CANVAS_PX[0] * 1j, -1 : 1 : CANVAS_PX[1] * 1j]
    canvas[..., 0] *= 1 - 0.25 * (x**2 + y**2)  # falloff of the nearby illuminators
    size_px = (round(height_px * 8 / 3), height_px)
    image = cv2.resize(np.hstack([canvas, canvas]), size_px, interpolation=cv2.INTER_AREA)
    image = cv2.GaussianBlur(image, (0, 0), height_px / 100)
    return np.ascontiguousarray(image[..., :1]), np.ascontiguousarray(image[..., 1:])
