# The RhythmFormer and RhythmMamba protocol: one heart rate per recording, from Welch's spectrum.
name: rhythmformer
reference: waveform
margin_s: 5.0
published:
  unit: recording
  detrend: smooth
  band_hz: [0.75, 2.5]
  order: 1
  estimator: welch
  n_fft: null
  snr_band_hz: [0.75, 2.5]
  snr_factor: 20
  mean_over: windows
