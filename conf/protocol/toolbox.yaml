# rPPG-Toolbox's default protocol: one heart rate per recording, from the FFT peak.
name: toolbox
reference: waveform
margin_s: 5.0
published:
  unit: recording
  detrend: smooth
  band_hz: [0.6, 3.3]
  order: 1
  estimator: fft
  n_fft: null
  snr_band_hz: [0.6, 3.3]
  snr_factor: 10
  mean_over: windows
