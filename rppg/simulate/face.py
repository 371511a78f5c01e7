"""A synthetic face, drawn from ellipses, that FaceMesh detects."""

import numpy as np

from rppg.video.opencv import cv2

LIGHT_SKIN_RGB, DARK_SKIN_RGB = np.array([232, 188, 164]), np.array([108, 72, 54])
CANVAS_PX = 512
# Centre x, centre y, half width and half height, as fractions of CANVAS_PX.
type Ellipse = tuple[float, float, float, float]


def compute_skin_rgb(skin_tone: float) -> np.ndarray:
    """Return the colour (3,), from 0 to 255, for `skin_tone` from 0 (light) to 1 (dark)."""
    return LIGHT_SKIN_RGB + skin_tone * (DARK_SKIN_RGB - LIGHT_SKIN_RGB)


def draw_face(
    skin_tone: float, mouth_opening: float, size_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a head with `skin_tone` from 0 (light) to 1 (dark) and `mouth_opening` from 0 to 1.

    Returns:
        colour: (size_px, size_px, 3) float32 RGB, from 0 to 255.
        skin: (size_px, size_px, 1) float32, the fraction of each pixel that is skin.
    """
    skin_rgb = compute_skin_rgb(skin_tone)
    canvas = np.empty((CANVAS_PX, CANVAS_PX, 4), np.float32)  # the fourth channel is the skin mask
    canvas[:] = (150, 160, 172, 0)

    def draw_ellipses(
        shape: Ellipse, rgb: np.ndarray | tuple[int, int, int], skin: float = 0
    ) -> None:
        """Draw `shape` and its horizontal mirror image. `skin` is their value in the skin mask."""
        x, y, half_width, half_height = (round(CANVAS_PX * value) for value in shape)
        colour = [*map(float, rgb), skin]
        for centre_x in {x, CANVAS_PX - x}:
            cv2.ellipse(canvas, (centre_x, y), (half_width, half_height), 0, 0, 360, colour, -1)

    hair_rgb = (42, 32, 28)
    draw_ellipses((0.5, 1.08, 0.46, 0.2), (60, 76, 110))  # shirt
    draw_ellipses((0.5, 0.82, 0.12, 0.14), 0.8 * skin_rgb, 1)  # neck
    draw_ellipses((0.5, 0.40, 0.28, 0.30), hair_rgb)
    draw_ellipses((0.245, 0.50, 0.03, 0.06), 0.9 * skin_rgb, 1)  # ears
    draw_ellipses((0.5, 0.50, 0.25, 0.33), skin_rgb, 1)
    draw_ellipses((0.395, 0.395, 0.062, 0.011), hair_rgb)  # brows
    draw_ellipses((0.395, 0.45, 0.056, 0.027), 0.55 * skin_rgb)  # lids
    draw_ellipses((0.395, 0.453, 0.05, 0.021), (236, 234, 230))
    draw_ellipses((0.395, 0.452, 0.021, 0.021), (72, 50, 36))
    draw_ellipses((0.395, 0.452, 0.009, 0.009), (12, 12, 12))
    draw_ellipses((0.5, 0.54, 0.02, 0.07), 0.94 * skin_rgb, 1)  # nose
    draw_ellipses((0.5, 0.585, 0.045, 0.022), 0.86 * skin_rgb, 1)
    draw_ellipses((0.478, 0.594, 0.012, 0.007), 0.4 * skin_rgb)
    draw_ellipses(
        (0.5, 0.69, 0.082, 0.026 + 0.02 * mouth_opening), skin_rgb * (0.82, 0.56, 0.6)
    )  # lips
    draw_ellipses((0.5, 0.69, 0.07, 0.003 + 0.022 * mouth_opening), (56, 22, 24))

    image = cv2.resize(canvas, (size_px, size_px), interpolation=cv2.INTER_AREA)
    image = cv2.GaussianBlur(image, (0, 0), size_px / 250)
    # With shading across the skin, head motion causes colour artefacts.
    y, x = np.mgrid[-0.5 : 0.5 : size_px * 1j, -0.5 : 0.5 : size_px * 1j]
    shading = 1 - 0.12 * x - 0.9 * x**2 - 0.3 * y**2
    return (image[..., :3] * shading[..., None]).astype(np.float32), image[..., 3:]
