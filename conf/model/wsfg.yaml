defaults:
  - common/video@_here_
  - _self_
  - override /recipe@_global_.recipe: wsfg
name: wsfg
_target_: rppg.models.wsfg.WSFG
clip_frames: 128
size_px: [48, 128]
normalisation: standardised  # or diff_standardised
width: 64
branches: [nuisance, cardiac, attenuation]
rank: 4
wavelet: haar  # any discrete wavelet of PyWavelets
transform: swt  # or dwt
