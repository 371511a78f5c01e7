# rPPG-Toolbox's protocol with the passband of its published results.
name: toolbox_narrow
reference: waveform
margin_s: 5.0
published:
  unit: recording
  detrend: smooth
  band_hz: [0.75, 2.5]
  order: 1
  estimator: fft
  n_fft: null
  snr_band_hz: [0.75, 2.5]
  snr_factor: 10
  mean_over: windows
