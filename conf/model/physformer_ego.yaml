# The input and the training recipe of the egoPPG paper.
defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: physformer_ego
name: physformer_ego
_target_: rppg.models.physformer.PhysFormer
clip_frames: 128
size_px: [48, 128]
normalisation: diff_standardised
width: 96
depth: 12
dropout: 0.1
