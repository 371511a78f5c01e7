"""OpenCV, configured with a limit on the size of the images that it decodes."""

import os

MAX_SIDE_PX = 8192
_UNSET_VARIABLES = {"OPENCV_IO_MAX_IMAGE_WIDTH", "OPENCV_IO_MAX_IMAGE_HEIGHT"} - os.environ.keys()

# OpenCV reads these variables on import, and then rejects a larger image from its header alone.
os.environ.update(dict.fromkeys(_UNSET_VARIABLES, str(MAX_SIDE_PX)))

import cv2  # noqa: E402

for _variable in _UNSET_VARIABLES:
    del os.environ[_variable]

__all__ = ["MAX_SIDE_PX", "cv2"]
