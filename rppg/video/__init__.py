"""Video decoding and encoding, face tracking, and skin ROIs."""

# The size of `CellGrid`. Defined here, so that the report can import it without OpenCV.
CELLS_PER_SIDE = 8
