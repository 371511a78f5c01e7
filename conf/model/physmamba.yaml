defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: physmamba
name: physmamba
_target_: rppg.models.physmamba.PhysMamba
clip_frames: ${oc.select:native.${native.layout}.clip_frames,128}
size_px: ${oc.select:native.${native.layout}.size_px,[128,128]}
normalisation: diff_normalised
width: 64
