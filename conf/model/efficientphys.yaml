defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: can
name: efficientphys
_target_: rppg.models.efficientphys.EfficientPhys
clip_frames: ${oc.select:native.${native.layout}.clip_frames,180}
size_px: ${oc.select:native.${native.layout}.size_px,[72,72]}
normalisation: standardised
predicts_steps: true  # the training label is the first difference of the PPG
width: 32
group_frames: 10  # the temporal shift stays within groups of this many frames
