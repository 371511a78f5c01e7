# Soft-argmax against regression with and without a bounded output (Table 3).
runs:
  - readout=soft_argmax,gap,bounded_gap
