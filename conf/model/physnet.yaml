defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: physnet
name: physnet
_target_: rppg.models.physnet.PhysNet
clip_frames: ${oc.select:native.${native.layout}.clip_frames,128}
size_px: ${oc.select:native.${native.layout}.size_px,[72,72]}
normalisation: diff_normalised
width: 64
