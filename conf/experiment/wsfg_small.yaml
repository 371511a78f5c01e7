# @package _global_
# A WSFG that trains on simulated eye video in a few minutes on a CPU.
defaults:
  - override /augmentation: none
  - override /model: wsfg

simulated:  # applies only to dataset=synthetic
  layout: egoppg
  n_subjects: 10
  n_conditions: 2
  size_px: 96
model:
  clip_frames: 64
  size_px: [16, 32]
  width: 32
trainer:
  max_epochs: 8
optimizer:
  lr: 5.0e-3
