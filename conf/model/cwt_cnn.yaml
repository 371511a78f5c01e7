name: cwt_cnn
_target_: rppg.models.cwt_cnn.CWTNetwork
projection: chrom  # or pos, green, ica, fastica, lgi, pbv, omit
band_bpm: [45.0, 150.0]
precision: ${oc.select:paper.precision,12}  # the argument of pywt.cwt
n_bins: 300  # or 100, 50
fusion: mean  # or cross_attention
keras_defaults: ${oc.select:paper.keras_defaults,false}
