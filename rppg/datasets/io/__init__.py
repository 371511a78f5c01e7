"""File formats, file discovery and size limits, shared by all dataset readers."""
