name: everyone
_target_: rppg.datamodules.splits.split_test_only
