# @package _global_
defaults:
  - override /loss: likelihood
  - override /optimizer: adamw
  - override /schedule: one_cycle
  - override /augmentation: thin_regions
trainer:
  max_epochs: 10
  precision: 32-true  # most of its operations need float32
  gradient_clip_val: 2.0
batch_size: 32
optimizer:
  lr: 3.0e-3
  weight_decay: 0.05
keep_best: false
train_stride_s: 0.5
