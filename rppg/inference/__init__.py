"""Inference on whole recordings and on streams, for testing, prediction and attribution."""
