"""Synthetic recordings with a known BVP and heart rate."""
