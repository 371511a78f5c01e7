# @package _global_
trainer:
  max_epochs: 80
batch_size: 16  # summed over all ranks
optimizer:
  lr: 5.0e-4
patience: 15
train_stride_s: 0.5
