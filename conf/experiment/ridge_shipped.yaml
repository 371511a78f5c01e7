# @package _global_
# Trains the bundled weights that rppg-predict uses, on simulated recordings only.
defaults:
  - override /dataset: varied
  - override /split: kfold
  - override /model: ridge
seed: 0
trainer:
  max_epochs: 8
train_stride_s: 1.0
split:
  n_folds: 26
protocol:
  margin_s: 0.0
diagnostics: false
