defaults:
  - train
  - _self_
weights: null  # the state dict to convert
held_out: []  # subjects of `dataset` that the weights were not trained on
