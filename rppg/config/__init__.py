"""The typed config, and the lookup of components by name."""
