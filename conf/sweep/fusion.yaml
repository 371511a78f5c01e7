# Averaging the ROIs against cross-attention (section 4.2.5).
runs:
  - model.fusion=mean,cross_attention
