name: ica_fft
_target_: rppg.models.fourier_peak.FourierPeak
projection: ica
band_bpm: [45.0, 150.0]
