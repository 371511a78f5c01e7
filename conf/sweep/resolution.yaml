# Bins along the frequency axis (section 4.2.4).
runs:
  - model.n_bins=300,100,50
