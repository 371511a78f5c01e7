# The variation between seeds (section 4.2.2).
runs:
  - readout=soft_argmax,bounded_gap seed=42,43,44
