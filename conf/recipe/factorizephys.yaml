# @package _global_
defaults:
  - override /loss: negative_pearson
  - override /optimizer: adam
  - override /schedule: one_cycle
trainer:
  max_epochs: 10
  precision: 32-true  # bfloat16 is slower with so few channels
batch_size: 4
optimizer:
  lr: 1.0e-3
keep_best: false
