# @package _global_
# The CWT paper's exact choices. The files of other groups interpolate the keys under `paper`.
defaults:
  - override /protocol: cwt_paper

paper:
  every_frames: 1
  precision: 10
  keras_defaults: true
  centred: false
  adam_eps: 1.0e-7
  ubfc:
    sets: [2]
    repair_wrap: false
    nominal_fps: 30.0
    max_reference_sd_bpm: 15.0
    train_range_bpm: [50.0, 130.0]
trainer:
  precision: 32-true
