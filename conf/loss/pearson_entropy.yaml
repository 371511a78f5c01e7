# RhythmMamba's loss: loss=hybrid without the KL divergence.
name: pearson_entropy
_target_: rppg.modules.losses.Hybrid
weights: [0.2, 1.0, 0.0]
