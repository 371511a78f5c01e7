name: hybrid_toolbox
_target_: rppg.modules.losses.ToolboxHybrid
weights: [0.2, 1.0]  # negative Pearson, cross-entropy
