name: chrom_fft
_target_: rppg.models.spectral.FourierPeak
projection: chrom
band_bpm: [45.0, 150.0]
