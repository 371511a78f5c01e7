name: cwt_argmax
_target_: rppg.models.scalogram_peak.ScalogramPeak
projection: chrom
band_bpm: [45.0, 150.0]
precision: ${oc.select:paper.precision,12}
