defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: physformer
name: physformer
_target_: rppg.models.physformer.PhysFormer
clip_frames: ${oc.select:native.${native.layout}.clip_frames,160}
size_px: ${oc.select:native.${native.layout}.size_px,[128,128]}
normalisation: diff_normalised
width: 96
depth: 12
dropout: 0.1
