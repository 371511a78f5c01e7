name: thin_regions
_target_: rppg.datamodules.augmentation.ROIDropout
least_share: 0.4  # minimum fraction of the ROIs to keep
colour_sd: 0.08  # standard deviation of the log gain of each channel
hide_motion: 0.15  # probability of setting the motion input to zero
