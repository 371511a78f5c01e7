defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: rhythmmamba
name: rhythmmamba
_target_: rppg.models.rhythmmamba.RhythmMamba
clip_frames: ${oc.select:native.${native.layout}.clip_frames,160}
size_px: ${oc.select:native.${native.layout}.size_px,[128,128]}
normalisation: standardised
width: 96
depth: 24
