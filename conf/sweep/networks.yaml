# Every network with its own recipe, and the untrained baselines. PulseFormer needs an IMU.
runs:
  - model=deepphys,tscan,efficientphys,physnet,physformer,factorizephys,physmamba
  - model=rhythmformer,rhythmmamba,physnet_sa,wsfg,ridge,cwt_cnn,gap_cnn,chrom_fft,pos_fft
