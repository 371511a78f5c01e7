name: gmp
_target_: rppg.models.readouts.Regression
conv1d: true
dropout: 0.3
reduce: max
centred: ${oc.select:paper.centred,true}  # the initial output is the band's midpoint, not 0 bpm
