name: cross
_target_: rppg.datamodules.splits.split_cross_dataset
