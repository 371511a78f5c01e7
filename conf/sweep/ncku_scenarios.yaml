# One RhythmFormer for each scenario (the XAI paper's Table 4).
shared: experiment=xai_paper
runs:
  - dataset.scenario=static_level1,static_level3,static_level5,speak,rotate
  - dataset.scenario=bike_level1,bike_level3,bike_level5
