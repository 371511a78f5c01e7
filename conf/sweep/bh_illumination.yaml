# Errors under BH-rPPG's three illuminations (Table 6, Figure 6).
shared: dataset=bh
runs:
  - model=cwt_cnn,cwt_argmax,chrom_fft,pos_fft
