# Five seeds, for the learned weights and scales (the WSFG paper's Table 3).
shared: experiment=wsfg_paper
runs:
  - seed=0,1,2,3,4
