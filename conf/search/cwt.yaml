name: cwt
trials: 20
parallel: 1  # trials handed to the launcher at once
seed: 0
space:  # a list of choices, or a range
  optimizer:
    lr: {low: 1.0e-4, high: 5.0e-3, log: true}
  readout:
    dropout: {low: 0.0, high: 0.5}
  batch_size: [8, 16, 32]
