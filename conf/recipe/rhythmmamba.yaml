# @package _global_
defaults:
  - override /loss: pearson_entropy
  - override /optimizer: adamw
  - override /schedule: one_cycle
  - override /augmentation: speed_and_flip
trainer:
  max_epochs: 30
batch_size: 16
optimizer:
  lr: 3.0e-4
