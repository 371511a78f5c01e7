defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: can
name: tscan
_target_: rppg.models.deepphys.DeepPhys
clip_frames: ${oc.select:native.${native.layout}.clip_frames,180}
size_px: ${oc.select:native.${native.layout}.size_px,[72,72]}
normalisation: diff_normalised
width: 32
group_frames: 10  # the temporal shift stays within groups of this many frames
