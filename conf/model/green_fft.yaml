name: green_fft
_target_: rppg.models.spectral.FourierPeak
projection: green
band_bpm: [45.0, 150.0]
