# Near-infrared video without the IMU (the WSFG paper's Table 1, whose "PulseFormer" is PhysNetSA).
shared: dataset=egoppg split=standard protocol=egoppg seed=0 trainer.precision=32-true
runs:
  - model=wsfg,physnet_sa,physnet_ego,physformer_ego,factorizephys_ego
  - model=deepphys,tscan,physmamba,rhythmformer,rhythmmamba
