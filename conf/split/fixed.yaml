name: fixed
_target_: rppg.datamodules.splits.split_fixed
test: null
val: null  # null: the subject with the median heart rate; []: no validation
train: null  # null: all remaining subjects
