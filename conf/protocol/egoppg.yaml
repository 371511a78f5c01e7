# egoPPG's official protocol: 60 s windows over a subject's concatenated clips, from peak intervals.
name: egoppg
reference: waveform
margin_s: 5.0
published:
  unit: joined
  detrend: line
  band_hz: [0.7, 2.8]
  order: 4
  estimator: peaks
  n_fft: null
  snr_band_hz: [0.75, 2.5]
  snr_factor: 20
  mean_over: folds
