# The seven classical colour projections, each with the heart rate of its spectral peak.
runs:
  - model=green_fft,ica_fft,chrom_fft,pos_fft,lgi_fft,pbv_fft,omit_fft
