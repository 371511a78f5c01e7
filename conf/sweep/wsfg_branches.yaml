# WSFG's branches individually and combined (the WSFG paper's Table 4).
shared: experiment=wsfg_paper
runs:
  - model.branches=[nuisance],[cardiac],[attenuation]
  - model.branches=[nuisance,cardiac],[cardiac,attenuation],[nuisance,cardiac,attenuation]
