# @package _global_
defaults:
  - override /loss: label_distribution
  - override /optimizer: adam
  - override /schedule: constant
trainer:
  max_epochs: 10
batch_size: 4
optimizer:
  lr: 1.0e-4
  weight_decay: 5.0e-5
monitor: rmse_bpm
