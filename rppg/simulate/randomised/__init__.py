"""Recordings with randomised physiology, motion, lighting and codec, for training `ridge`."""
