name: bounded_gap
_target_: rppg.models.readouts.Regression
conv1d: true
dropout: 0.3
reduce: mean
bounded: true
