name: soft_argmax
_target_: rppg.models.readouts.SoftArgmax
conv1d: true
dropout: 0.3
temperature: 1.0
