# @package _global_
# A RhythmFormer that trains on simulated video in a few minutes on a CPU.
defaults:
  - override /model: rhythmformer

simulated:  # applies only to dataset=synthetic
  n_subjects: 8
model:
  clip_frames: 96
  size_px: [64, 64]
  width: 16
  top_k: 16
trainer:
  max_epochs: 12
