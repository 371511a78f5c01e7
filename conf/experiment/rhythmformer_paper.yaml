# @package _global_
# RhythmFormer's splits and scoring. Set dataset, and test_dataset for a cross-dataset test.
defaults:
  - override /split: standard
  - override /protocol: rhythmformer
  - override /model: rhythmformer

seed: 100
paper:
  ubfc:
    sets: [2]
    nominal_fps: 30.0  # so that no subject's frames are resampled
trainer:
  precision: 32-true
