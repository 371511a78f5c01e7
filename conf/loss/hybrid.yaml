name: hybrid
_target_: rppg.modules.losses.Hybrid
weights: [0.2, 1.0, 1.0]  # negative Pearson, cross-entropy, KL divergence
