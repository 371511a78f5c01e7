fold: 0
seed: 42
init_from: null
backbone_from: null
keep_best: false
monitor: loss
patience: null
train_stride_s: 0.5
score: test
test_dataset: null
tracking:
  every_frames: 3
track: true
abstain: false
diagnostics: false
show_faces: false
output: job
cache: cache
workers: null
dataset:
  people: null
  exclude: []
  min_face_share: 0.0
  max_reference_sd_bpm: null
  train_range_bpm: null
  name: manifest
  root: all
split:
  name: loso
protocol:
  name: default
  reference: waveform
  margin_s: 5.0
  published: null
logger:
  name: none
trainer:
  accelerator: auto
  devices: 1
  precision: 32-true
  max_epochs: 12
  gradient_clip_val: 2.0
loss:
  name: likelihood
  focus: 0.5
optimizer:
  name: adamw
  eps: 1.0e-08
  weight_decay: 0.05
  lr: 0.003
schedule:
  name: one_cycle
augmentation:
  name: thin_regions
  least_share: 0.4
  colour_sd: 0.08
  hide_motion: 0.15
batch_size: 8
model:
  name: ridge
  band_bpm:
  - 40.0
  - 200.0
  projections:
  - green_robust
  - green_red_robust
  - pos_robust
  - quiet_robust
  - green_red
  - pos
  - chrom
  - quiet
  - steady
  width: 4
  usual_bpm: 80.0
  cells: true
  motion: true
  reliability: true
  harmonics: true
subjects:
  train:
  - bo
  - di
  val:
  - cy
  test:
  - ann
job:
  format: 1
  id: 20bb98c4e9c6c435
  variant: 440fc4b320d2d68e
  training: fa28da0ec5909f56
  source: c9fbec0dafdf264d
  data: b75befacf27a8f95
  test_labels: 08fae15944a19c09
versions:
  rppg-lab: 0.1.0
  python: 3.11.7
  torch: 2.13.0+cpu
  pytorch-lightning: 2.6.6
  numpy: 2.4.6
  scipy: 1.17.1
  PyWavelets: 1.9.0
git:
  commit: 711bda660e2ddcaa5bb3d3da24b51fe326e25fb7
  dirty: true
