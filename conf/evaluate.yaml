# Extends train.yaml, so that its models and experiments apply. The training keys are removed.
defaults:
  - train
  - _self_
  - override model: pos_fft

checkpoint: null
