name: flip_crop_rotate
_target_: rppg.datamodules.augmentation.FlipCropRotate
max_angle_deg: 20.0
