# @package _global_
defaults:
  - override /loss: negative_pearson
  - override /optimizer: adam
  - override /schedule: one_cycle
trainer:
  max_epochs: 20
batch_size: 4
optimizer:
  lr: 3.0e-3
  weight_decay: 5.0e-4
