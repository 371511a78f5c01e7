name: gap_cnn
_target_: rppg.models.gap_cnn.ConventionalNetwork
projection: chrom
band_bpm: [45.0, 150.0]
precision: ${oc.select:paper.precision,12}
keras_defaults: ${oc.select:paper.keras_defaults,false}
