"""Signal processing on NumPy arrays, without I/O."""
