"""Torch modules: one file per architecture, their shared layers, and optional CPU kernels."""
