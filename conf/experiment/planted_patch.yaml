# @package _global_
# A test of the attribution methods: a strong pulse in one cheek, and a narrow RhythmFormer that keeps
# the published 8×8 tokens.
defaults:
  - override /split: fixed
  - override /model: rhythmformer
dataset:
  n_subjects: 8
  pulse_share: 0.04
  pulse_patch: [0.28, 0.48, 0.46, 0.66]
split:
  test: [s01, s02]
model:
  clip_frames: 64
  width: 8
trainer:
  max_epochs: 10
  precision: 32-true  # the same result on every machine
