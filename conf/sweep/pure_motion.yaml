# Errors under PURE's six kinds of motion (Table 5).
shared: dataset=pure
runs:
  - model=cwt_cnn,cwt_argmax,chrom_fft,pos_fft
