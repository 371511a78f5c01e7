name: pbv_fft
_target_: rppg.models.spectral.FourierPeak
projection: pbv
band_bpm: [45.0, 150.0]
