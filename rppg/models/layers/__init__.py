"""Building blocks of the architectures. Each calls the same submodules on every device."""
