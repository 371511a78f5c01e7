defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: factorizephys
name: factorizephys
_target_: rppg.models.factorizephys.FactorizePhys
clip_frames: ${oc.select:native.${native.layout}.clip_frames,160}
size_px: ${oc.select:native.${native.layout}.size_px,[72,72]}
normalisation: raw
fsam: true  # the factorised self-attention module
nmf_steps: 3
dropout: 0.1
