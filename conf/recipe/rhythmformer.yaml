# @package _global_
defaults:
  - override /loss: hybrid
  - override /optimizer: adamw
  - override /schedule: one_cycle
  - override /augmentation: speed_and_flip
trainer:
  max_epochs: 30
batch_size: 4
optimizer:
  lr: 9.0e-3
