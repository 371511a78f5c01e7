# @package _global_
# The WSFG paper: egoPPG's five folds, with standardised video and a band from 0.5 Hz.
defaults:
  - override /dataset: egoppg
  - override /split: standard
  - override /protocol: wsfg
  - override /model: wsfg

seed: 0
trainer:
  precision: 32-true
