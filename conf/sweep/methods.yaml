# The network against the untrained estimators and the conventional network (Table 1).
runs:
  - model=cwt_cnn,gap_cnn,cwt_argmax,chrom_fft,pos_fft
