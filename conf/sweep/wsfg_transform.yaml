# The stationary against the decimated wavelet transform (the WSFG paper's Table 5).
shared: experiment=wsfg_paper
runs:
  - model.transform=swt,dwt
