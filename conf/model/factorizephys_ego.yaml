# The input and the training recipe of the egoPPG paper.
defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: factorizephys_ego
name: factorizephys_ego
_target_: rppg.models.factorizephys.FactorizePhys
clip_frames: 128
size_px: [48, 128]
normalisation: diff_standardised
fsam: true  # the factorised self-attention module
nmf_steps: 4
dropout: 0.1
