# @package _global_
# egoPPG steps its one-cycle schedule (peak 9e-4) once per epoch instead of once per batch, so the
# learning rate stays at the schedule's initial value.
defaults:
  - override /loss: label_distribution_ego
  - override /optimizer: adam
  - override /schedule: constant
  - override /augmentation: flip_crop_rotate
trainer:
  max_epochs: 100
batch_size: 4
optimizer:
  lr: 3.6e-5
monitor: rmse_bpm
