name: gap
_target_: rppg.models.readouts.Regression
conv1d: true
dropout: 0.3
reduce: mean
centred: ${oc.select:paper.centred,true}  # start at the middle of the band, not at 0 bpm
