name: label_distribution
_target_: rppg.modules.losses.LabelDistribution
classes_bpm: [40, 180]
early_weights: [1.0, 1.0]  # negative Pearson, spectral terms
late_weights: [0.05, 5.0]
late_from_epoch: 11
centre_clips: true
