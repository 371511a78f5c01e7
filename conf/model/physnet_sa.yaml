defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: egoppg
name: physnet_sa
_target_: rppg.models.physnet_sa.PhysNetSA
clip_frames: 128
size_px: [48, 128]
normalisation: diff_standardised
width: 64
