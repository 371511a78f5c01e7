# @package _global_
# WSFG under egoPPG's own preprocessing, loss and scoring.
defaults:
  - override /dataset: egoppg
  - override /split: standard
  - override /protocol: egoppg
  - override /loss: standardised_mse
  - override /model: wsfg

seed: 0
batch_size: 4
model:
  normalisation: diff_standardised
trainer:
  precision: 32-true
