# Four readouts on one backbone (Table 2).
runs:
  - readout=soft_argmax,gap,gmp,dense
