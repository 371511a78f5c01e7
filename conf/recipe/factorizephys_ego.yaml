# @package _global_
defaults:
  - override /loss: negative_pearson
  - override /optimizer: adam
  - override /schedule: one_cycle
  - override /augmentation: flip_crop_rotate
trainer:
  max_epochs: 100
  precision: 32-true  # bfloat16 is slower with so few channels
batch_size: 4
optimizer:
  lr: 9.0e-4
