name: omit_fft
_target_: rppg.models.spectral.FourierPeak
projection: omit
band_bpm: [45.0, 150.0]
