name: pos_fft
_target_: rppg.models.fourier_peak.FourierPeak
projection: pos
band_bpm: [45.0, 150.0]
