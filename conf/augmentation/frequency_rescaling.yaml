name: frequency_rescaling
_target_: rppg.datamodules.augmentation.FrequencyRescaling
extra_share: 0.5  # rescaled samples added to each epoch, as a fraction of the training set
target_bpm: [45.0, 150.0]
