name: speed_and_flip
_target_: rppg.datamodules.augmentation.SpeedAndFlip
probability: 0.5
slow_bpm: 75.0
fast_bpm: 90.0
