name: loso
_target_: rppg.datamodules.splits.split_leave_one_subject_out
