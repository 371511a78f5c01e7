# The XAI paper's protocol: one heart rate per clip, with subjects weighted equally.
name: xai
reference: waveform
margin_s: 5.0
published:
  unit: clip
  detrend: smooth
  band_hz: [0.75, 2.5]
  order: 1
  estimator: welch
  n_fft: 200000
  snr_band_hz: [0.75, 2.5]
  snr_factor: 20
  mean_over: people
