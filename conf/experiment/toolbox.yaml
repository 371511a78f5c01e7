# @package _global_
# rPPG-Toolbox's cohorts, split, scoring and RhythmFormer recipe. Set dataset and test_dataset.
defaults:
  - override /split: standard
  - override /protocol: toolbox_narrow
  - override /augmentation: none
  - override /model: rhythmformer

seed: 100
paper:
  ubfc:
    sets: [2]
    nominal_fps: 30.0  # so that no subject's frames are resampled
  ubfc_phys:
    toolbox_exclusions: true
trainer:
  precision: 32-true
