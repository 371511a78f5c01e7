name: kfold
_target_: rppg.datamodules.splits.split_k_fold
n_folds: 5
seed: 0  # independent of the training seed, so all seeds use the same folds; null: name order
