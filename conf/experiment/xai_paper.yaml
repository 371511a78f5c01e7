# @package _global_
# The XAI paper: RhythmFormer on NCKU-rPPG, 256 frames at 50 Hz, tested at the last epoch.
defaults:
  - override /dataset: ncku
  - override /split: standard
  - override /protocol: xai
  - override /model: rhythmformer

seed: 100
paper:
  ubfc:
    sets: [2]
    nominal_fps: 30.0  # so that no subject's frames are resampled
tracking:
  every_frames: 1
trainer:
  precision: 32-true
