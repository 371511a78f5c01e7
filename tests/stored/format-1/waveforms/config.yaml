checkpoint: null
dataset:
  people: null
  exclude: []
  min_face_share: 0.0
  max_reference_sd_bpm: null
  train_range_bpm: null
  name: manifest
  root: data
model:
  name: pos_fft
  projection: pos
  band_bpm:
  - 45.0
  - 150.0
protocol:
  name: toolbox
  reference: waveform
  margin_s: 5.0
  published:
    unit: recording
    detrend: smooth
    band_hz:
    - 0.6
    - 3.3
    order: 1
    estimator: fft
    n_fft: null
    snr_band_hz:
    - 0.6
    - 3.3
    snr_factor: 10
    mean_over: windows
tracking:
  every_frames: 3
diagnostics: true
show_faces: false
logger:
  name: none
output: waveforms
cache: cache
workers: null
score: test
subjects:
  test:
  - ann
job:
  format: 1
  id: cd792bb7c9c8f2d5
  variant: 8078c9c4c7309d4a
  training: 8b64c601b78dd0e6
  source: 8f31d951659cc484
  data: 28f3cdfa67bfc2a2
  test_labels: 95b563ef4be0039a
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
